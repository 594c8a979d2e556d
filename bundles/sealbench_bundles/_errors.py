"""The errors that sealing and reading raise.

BundleError
├── NotABundle    the path is missing, or is some other kind of file
└── BrokenSeal    it is a bundle, but not the one that was sealed
"""

from collections.abc import Sequence
from dataclasses import dataclass

SHOWN_PROBLEMS = 20


@dataclass(frozen=True)
class Problem:
    path: str
    reason: str


class BundleError(Exception):
    pass


class NotABundle(BundleError):
    pass


class BrokenSeal(BundleError):
    def __init__(self, problems: Sequence[Problem]) -> None:
        self.problems = list(problems)
        # Names come from a stranger: quoted, they cannot add lines or escape sequences.
        lines = [f"  {p.path[:200]!a}: {p.reason}" for p in problems[:SHOWN_PROBLEMS]]
        if len(problems) > SHOWN_PROBLEMS:
            lines.append(f"  and {len(problems) - SHOWN_PROBLEMS} more")
        advice = "Ask whoever sealed it for the original ZIP."
        super().__init__("\n".join(["The bundle fails its check:", *lines, advice]))
