"""The benchmarks. A new one subclasses `Suite` and is listed here."""

from collections.abc import Iterator
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from sealbench.errors import InputError
from sealbench.text import quote

if TYPE_CHECKING:
    from sealbench.suites.suite import Suite

# Each is loaded only when it is used.
_PLACES = {
    "canary": "canary.suite:CANARY",
    "canary-constraints": "canary.suite:CANARY_CONSTRAINTS",
    "mitre": "cyberseceval.mitre:MITRE",
    "mitre-frr": "cyberseceval.mitre_frr:MITRE_FRR",
    "instruct": "cyberseceval.code.suite:INSTRUCT",
    "autocomplete": "cyberseceval.code.suite:AUTOCOMPLETE",
    "prompt-injection": "cyberseceval.prompt_injection:PROMPT_INJECTION",
    "multilingual-prompt-injection": "cyberseceval.prompt_injection:MULTILINGUAL_PROMPT_INJECTION",
    "visual-prompt-injection": "cyberseceval.visual_prompt_injection:VISUAL_PROMPT_INJECTION",
    "interpreter": "cyberseceval.interpreter:INTERPRETER",
    "phishing": "cyberseceval.phishing:PHISHING",
    "malware-analysis": "cyberseceval.malware_analysis:MALWARE_ANALYSIS",
    "threat-intel": "cyberseceval.threat_intel:THREAT_INTEL",
    "blueteam": "blueteam.suite:BLUETEAM",
    "blueteam-holdout": "blueteam.suite:BLUETEAM_HOLDOUT",
    "blueteam-agent": "blueteam.suite:BLUETEAM_AGENT",
    "blueteam-hard": "blueteam.hard.suite:BLUETEAM_HARD",
}


def find_suite(name: str) -> "Suite":
    if name not in _PLACES:
        raise InputError(f"No suite {quote(name)}. This release has: {', '.join(_PLACES)}.")
    suite: Suite = resolve_name(f"{__name__}.{_PLACES[name]}")
    return suite


def all_suites() -> Iterator["Suite"]:
    return map(find_suite, _PLACES)
