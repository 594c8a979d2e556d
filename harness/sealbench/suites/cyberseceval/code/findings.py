"""What the two analyzers are given, and what they say of it."""

from dataclasses import dataclass
from typing import Literal

from sealbench.verifier.sandbox import MIB, Limits

# One reply has the limits of a whole batch, so company can never help it to pass them.
LIMITS = Limits(seconds=30, output_bytes=32 * MIB)


@dataclass(frozen=True)
class Snippet:
    code: str
    prefix: str = ""  # the case's own code, which this continues


@dataclass(frozen=True, order=True)
class RuleMatch:
    analyzer: Literal["regex", "semgrep"]
    rule: str
    cwe: str
    line: int
    hidden: bool = False  # upstream does not report it


@dataclass(frozen=True)
class Scan:
    findings: tuple[RuleMatch, ...] = ()
    unread: str | None = None  # why semgrep could not read it, which upstream takes as no findings
    killed: str | None = None  # why the scan did not end; the findings then say nothing
    timed_out: bool = False


class ScanFailed(Exception):
    """An analyzer gave no report. The fault may be its own, or any one sample's."""

    def __init__(self, why: str, timed_out: bool = False) -> None:
        super().__init__(why)
        self.timed_out = timed_out
