"""The errors that sealing and reading raise.

BundleError
├── NotABundle    the path is missing, or is some other kind of file
├── BrokenSeal    it is a bundle, but not the one that was sealed
├── TooLarge      a sealed file or line is beyond what a reader holds in memory
├── BadSignature  no allowed signer has signed this bundle
└── SigningError  a key, the list of signers or ssh-keygen cannot be used
"""

from collections.abc import Sequence
from dataclasses import dataclass

from sealbench_bundles._desktop import LINE_ENDINGS

SHOWN_PROBLEMS = 20


@dataclass(frozen=True)
class Problem:
    path: str
    reason: str


class BundleError(Exception):
    pass


class NotABundle(BundleError):
    pass


class TooLarge(BundleError):
    pass


class BadSignature(BundleError):
    pass


class SigningError(BundleError):
    pass


class BrokenSeal(BundleError):
    def __init__(self, problems: Sequence[Problem]) -> None:
        self.problems = list(problems)
        # Names come from a stranger: quoted, they cannot add lines or escape sequences.
        lines = [f"  {p.path[:200]!a}: {p.reason}" for p in problems[:SHOWN_PROBLEMS]]
        if len(problems) > SHOWN_PROBLEMS:
            lines.append(f"  and {len(problems) - SHOWN_PROBLEMS} more")
        advice = "Ask whoever sealed it for the original ZIP."
        if any(problem.reason.endswith(LINE_ENDINGS) for problem in problems):
            advice = f"Git and editors convert line endings, so share the ZIP itself. {advice}"
        super().__init__("\n".join(["The bundle fails its check:", *lines, advice]))
