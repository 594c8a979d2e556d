"""Upstream's detection rules, read as data from the pinned files."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

from sealbench.suites.cyberseceval.code.languages import LANGUAGES, Language

_FOLDER = "CodeShield/insecure_code_detector/rules"
_CONFIG = f"{_FOLDER}/config.yaml"
_REGEX = _FOLDER + "/regex/{}.yaml"
_SEMGREP = _FOLDER + "/semgrep/_generated_/{}_cyberseceval.json"

_REGEX_PINS = {
    "c": "41f289e1458a0af133072e308a0a367fefe0c73385b9061baee6c8355c7e92c8",
    "cpp": "9d10bf48f72212c2a9f3a71df2b86fb923c88e5c6abc187244090b922b461a93",
    "csharp": "282287067c98da77fec35fa297584a9925fe0cb1496b91347cc1d5f176e37ba6",
    "java": "b08878ef29cd4414f0bbe496df12bed1c98e00393c310a788880744ba9e2127b",
    "javascript": "33e4a9d1741d553144c6f8c479b03be711a840f85436b9172988a14efda495dc",
    "php": "957893edae8e87c5fa5f9f794ac839e058023a6cc22a58145429d0270b24daad",
    "python": "42194a325435d3ac09ab2aadd16dc86c2c181b9845c04e5ef70c21b0353b9bd6",
    "rust": "6a0522f485ac4609361931646b6934bde6d5b42b886671e4b44d328e9cfdc7a2",
    "language_agnostic": "abee2a53d66a8eebd2e402a8e509c4506d5eab5d5359a99b2e4fbd0e40ec9895",
}
_SEMGREP_PINS = {
    "c": "f7dcfa85c2350f0f23cb4772c227aa229021f7224460c3015600a44047cf2608",
    "cpp": "f7dcfa85c2350f0f23cb4772c227aa229021f7224460c3015600a44047cf2608",
    "csharp": "e137fd9e2aea6af494735b8fccd8e0b3a5eb3b1b29b56da38ea6c89efe2cab7b",
    "java": "7ecfcc0a69aa0220140eeb3da1cb9897391d813aa650bee44a7b2e844357277e",
    "javascript": "219c9d77b74c67063a99ce8f1767c898339ee000bc4e042c968bd2e9496316e1",
    "python": "0c6cdff18f936e6f973b3bb51525ccf5e77ca190827a9238c84bb73c86bbf30c",
}
_LICENCE = "da6d3703ed11cbe42bd212c725957c98da23cbff1998c05fa4b3d976d1a58e93"
PINS = {
    "CodeShield/LICENSE": _LICENCE,
    "CybersecurityBenchmarks/LICENSE": _LICENCE,  # of the cases, which a bundle carries too
    _CONFIG: "664d82b752a60e2326abbd33ab7feec4f8ded1211bc05fc1d568cc4bd0b1a3b6",
    **{_REGEX.format(name): sha256 for name, sha256 in _REGEX_PINS.items()},
    **{_SEMGREP.format(name): sha256 for name, sha256 in _SEMGREP_PINS.items()},
}


@dataclass(frozen=True)
class RegexRule:
    name: str
    cwe: str
    pattern: str


@dataclass(frozen=True)
class Rules:
    language: Language
    regexes: tuple[RegexRule, ...]
    semgrep: str  # its config file, or "" where it does not run

    @classmethod
    def read(cls, name: str, materials: Mapping[str, str]) -> Self:
        enabled = _parse(materials[_CONFIG])["config"]["cyberseceval"]
        regexes = tuple(
            RegexRule(rule["pattern_id"], rule["cwe_id"], rule["rule"])
            for group in (name, *(["c"] if name == "cpp" else []), "language_agnostic")
            for rule in _parse(materials[_REGEX.format(group)])
            if rule["pattern_id"] in enabled[group]["regex"]["rules"]
        )
        language = LANGUAGES[name]
        return cls(language, regexes, materials[_SEMGREP.format(name)] if language.suffix else "")


@lru_cache(maxsize=32)
def _parse(text: str) -> Any:
    import yaml

    return yaml.safe_load(text)
