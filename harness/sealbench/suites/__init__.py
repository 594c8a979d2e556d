"""The benchmarks. A new one implements `Suite` and is listed here."""

from sealbench.errors import InputError
from sealbench.suites.canary.suite import CANARY, CANARY_CONSTRAINTS
from sealbench.suites.suite import Suite
from sealbench.text import quote

SUITES: dict[str, Suite] = {suite.name: suite for suite in (CANARY, CANARY_CONSTRAINTS)}


def find_suite(name: str) -> Suite:
    if name not in SUITES:
        raise InputError(f"No suite {quote(name)}. This release has: {', '.join(SUITES)}.")
    return SUITES[name]
