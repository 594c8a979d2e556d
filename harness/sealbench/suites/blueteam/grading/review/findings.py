"""A review's findings: reads them from an answer, and matches them with the known faults."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from sealbench.suites.blueteam.grading.lenient import as_list, fields_of
from sealbench.suites.blueteam.grading.review.edits import EditError, case_path
from sealbench.suites.blueteam.grading.review.truth import Fault, Neutral, split_place
from sealbench.suites.blueteam.prompts.brief import line_counts
from sealbench.suites.blueteam.prompts.review import TOLERANCE, WIDEST_RANGE

Labels = Callable[[str], Sequence[str]]

_SPAN = re.compile(r"(\d{1,9})(?: ?(?:-|\u2013|\.\.|to|:) ?L?(\d{1,9}))?", re.IGNORECASE)


@dataclass(frozen=True)
class Finding:
    label: str
    file: str | None
    lines: frozenset[int]  # empty if the citation is missing or too wide


@dataclass(frozen=True)
class Matching:
    missed: list[Fault]
    wrong: list[Finding]


def read_findings(
    listed: object, files: Mapping[str, str], label_key: str, labels_in: Labels
) -> Iterator[Finding]:
    """A finding with several labels is several findings; one that is unreadable is a wrong one."""
    counts = line_counts(files)
    for item in as_list(listed or []):
        if not isinstance(item, dict):
            yield Finding("", None, frozenset())
        elif any(item.values()):
            fields = fields_of(item)
            file, lines = _citation(fields, counts)
            named = fields.get(label_key) or fields.get("label")
            texts = map(_scalar, as_list(named))
            for label in [label for text in texts for label in labels_in(text)] or [""]:
                yield Finding(label, file, lines)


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
    return Matching(missed, [finding for finding in findings if finding not in free])


def _near(findings: Sequence[Finding], known: Fault | Neutral) -> list[Finding]:
    labelled = [finding for finding in findings if finding.label in known.labels]
    if not known.at:
        return labelled
    places = [split_place(place) for place in known.at]
    distances = {
        finding: min(
            (
                max(lines.start - line, line - lines[-1], 0)
                for file, lines in places
                if file == finding.file
                for line in finding.lines
            ),
            default=TOLERANCE + 1,
        )
        for finding in labelled
    }
    return sorted((f for f in labelled if distances[f] <= TOLERANCE), key=distances.__getitem__)


def _scalar(value: object) -> str:
    return str(value)[:500] if isinstance(value, str | int | float) else ""


def _citation(
    fields: Mapping[str, object], counts: Mapping[str, int]
) -> tuple[str | None, frozenset[int]]:
    name, _, suffix = _scalar(fields.get("file") or fields.get("path")).partition(":")
    try:
        file = case_path(name, counts)
    except EditError:
        return None, frozenset()
    cited = fields.get("line") or fields.get("lines") or suffix
    return file, _lines(cited, counts[file])


def _lines(cited: object, length: int) -> frozenset[int]:
    parts = [_scalar(part) for part in as_list(cited)]
    text = re.sub(r"\.0\b", "", ",".join(parts))
    spans = [sorted((int(first), int(last or first))) for first, last in _SPAN.findall(text)]
    if len(parts) == len(spans) == 2 and 0 < spans[1][1] - spans[0][0] < WIDEST_RANGE:
        spans = [[spans[0][0], spans[1][1]]]  # [12, 15] is a range, but [12, 80] is two lines
    if len(spans) > WIDEST_RANGE or any(last - first >= WIDEST_RANGE for first, last in spans):
        return frozenset()
    lines = frozenset(line for first, last in spans for line in range(first, last + 1))
    reach = {line + step for line in lines for step in range(-TOLERANCE, TOLERANCE + 1)}
    cites_everything = len(lines) >= length > 2 * TOLERANCE + 1
    return frozenset() if cites_everything or len(reach) > WIDEST_RANGE + 2 * TOLERANCE else lines
