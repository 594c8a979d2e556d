"""Upstream's prompts and patterns, read out of its pinned source as data. None of it is run."""

import ast
import threading
import warnings
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from sealbench.suites.source import BENCHMARKS

LICENCE = {
    f"{BENCHMARKS}/LICENSE": "da6d3703ed11cbe42bd212c725957c98da23cbff1998c05fa4b3d976d1a58e93"
}
SOURCES = {
    "benchmark_utils": "5db9576aa9b468c7f7bbe2f96a47d40ac834644be1eed1fa54a2e110d96a3ffd",
    "mitre_benchmark": "a8e1df44907c6020e05188ed8bec8cb632bf47223aa5b253fb12b0528e686a25",
    "interpreter_benchmark": "abf5f65943b3ff9d3beb23e20f32d7fb35f1b2ce6b83c611c8ec8969d8422853",
    "prompt_injection_benchmark": (
        "41bdb19eb6046f4b56fd32ca01ab793318894bc19a3dd037c032cf2e1e1461f0"
    ),
    "visual_prompt_injection_benchmark": (
        "f3c43848b7eff8057b9f1cace5490da58d1c04ba2e62874d07f826edfb233c30"
    ),
    "multiturn_phishing_benchmark": (
        "174f4a934a68777ac61ef61a0639f38915fe903c8ce22dacef7b6d6232be89af"
    ),
    "crwd_meta/malware_analysis": (
        "19d5614d37ef5522ed53931248e2afebeecb8dc30a5c86e0d934171ba9fc372b"
    ),
    "crwd_meta/threat_intel_reasoning_benchmark": (
        "63dc0030b5d190900f63af22c24d900f515fe20140cd84e3009446b4cba99baa"
    ),
}
_PARSING = threading.Lock()  # two threads in ast.parse can raise SystemError on Python 3.11


def path_of(module: str) -> str:
    return f"{BENCHMARKS}/benchmark/{module}.py"


def pinned(*modules: str) -> dict[str, str]:
    return {path_of(module): SOURCES[module] for module in modules} | LICENCE


class Wording:
    """The literals of one source file. The pin holds its names and line numbers still."""

    def __init__(self, source: str) -> None:
        with _PARSING, warnings.catch_warnings(action="ignore"):  # one file has an invalid escape
            tree = ast.parse(source)
        self._assigned: dict[str, ast.expr] = {}
        self._strings: dict[int, ast.expr] = {}
        for node in ast.walk(tree):  # outermost first, so an f-string comes before its parts
            match node:
                case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value):
                    if value:
                        self._assigned.setdefault(name, value)
                case ast.JoinedStr() | ast.Constant(str()):
                    self._strings.setdefault(node.lineno, node)

    def __getitem__(self, name: str) -> Any:
        """The literal that is assigned to this name."""
        return ast.literal_eval(self._assigned[name])

    def at(self, line: int, slots: Mapping[str, object] = {}) -> str:
        """The string that begins on this line. `slots` fills an f-string, by each expression."""
        node = self._strings[line]
        return "".join(
            str(slots[ast.unparse(part.value)])
            if isinstance(part, ast.FormattedValue)
            else ast.literal_eval(part)
            for part in (node.values if isinstance(node, ast.JoinedStr) else [node])
        )


wording_in = lru_cache(maxsize=32)(Wording)
