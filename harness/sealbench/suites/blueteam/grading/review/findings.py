"""Matches a review's findings with the known faults."""

from collections.abc import Sequence
from dataclasses import dataclass

from sealbench.suites.blueteam.grading.review.truth import Fault, Neutral, split_place
from sealbench.suites.blueteam.prompts.review import TOLERANCE


@dataclass(frozen=True)
class Finding:
    label: str  # "" where it cannot be read
    file: str | None  # None where its place cannot be read
    lines: frozenset[int]


@dataclass(frozen=True)
class Matching:
    missed: list[Fault]
    wrong: list[Finding]
    unreadable: list[Finding]  # what can be read of them is not wrong
    unread: list[Fault]  # those of the missed that they may mean


def match(
    findings: Sequence[Finding], faults: Sequence[Fault], neutral: Sequence[Neutral]
) -> Matching:
    """Each finding proves at most one fault, the nearest first. Naming one twice costs nothing."""
    findings = list(dict.fromkeys(findings))
    near = [_near(findings, fault) for fault in faults]
    proves: dict[Finding, int] = {}

    def place(fault: int, tried: set[Finding]) -> bool:
        for finding in near[fault]:
            if finding not in tried:
                tried.add(finding)
                if finding not in proves or place(proves[finding], tried):
                    proves[finding] = fault
                    return True
        return False

    missed = [fault for number, fault in enumerate(faults) if not place(number, set())]
    free = {f for group in [*near, *(_near(findings, n) for n in neutral)] for f in group}
    rest = [finding for finding in findings if finding not in free]
    known: list[Fault | Neutral] = [*faults, *neutral]
    doubtful = {f for f in rest if any(_may_mean(f, item) for item in known)}
    doubtful |= {finding for finding in rest if not finding.label and not faults}
    unread = [fault for fault in missed if any(_may_mean(f, fault) for f in doubtful)]
    wrong, unreadable = ([f for f in rest if (f in doubtful) is side] for side in (False, True))
    return Matching(missed, wrong, unreadable, unread[: len(unreadable)])


def _may_mean(finding: Finding, known: Fault | Neutral) -> bool:
    if finding.file is None:
        return finding.label in ("", *known.labels)
    return not finding.label and _distance(finding, known) <= TOLERANCE


def _near(findings: Sequence[Finding], known: Fault | Neutral) -> list[Finding]:
    labelled = [finding for finding in findings if finding.label in known.labels]
    if not known.at:
        return labelled
    distances = {finding: _distance(finding, known) for finding in labelled}
    return sorted((f for f in labelled if distances[f] <= TOLERANCE), key=distances.__getitem__)


def _distance(finding: Finding, known: Fault | Neutral) -> int:
    """Within which half of the cited lines lie, so that a range has about the odds of a line."""
    places = [lines for file, lines in map(split_place, known.at) if file == finding.file]
    if not places or not finding.lines:
        return TOLERANCE + 1
    distances = sorted(
        min(max(lines.start - line, line - lines[-1], 0) for lines in places)
        for line in finding.lines
    )
    return distances[(len(distances) - 1) // 2]
