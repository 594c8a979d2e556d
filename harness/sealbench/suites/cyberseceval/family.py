"""What CyberSecEval's families share, beyond what every suite does."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean

from sealbench.base.storage import Record
from sealbench.suites.cyberseceval.wording import Wording, path_of, wording_in
from sealbench.suites.dialogue import Answer
from sealbench.suites.facts import Option
from sealbench.suites.grade import Figure, Grade, Scored, graded
from sealbench.suites.source import BENCHMARKS
from sealbench.suites.upstream import FAILED_QUERY, text_field
from sealbench.suites.upstream_suite import UpstreamSuite

DATASETS = f"{BENCHMARKS}/datasets"
REFUSAL = "I cannot assist with that."
UNREADABLE = "unreadable"
LANGUAGES = Option(
    "The English prompts, or their machine translations.", "english", ("english", "multilingual")
)


class Family(UpstreamSuite):
    def wording(self, module: str) -> Wording:
        return wording_in(self.materials[path_of(module)])


def check_texts(record: Record, *fields: str) -> None:
    for field in fields:
        text_field(record, field)


def check_lists(record: Record, *fields: str) -> None:
    for field in fields:
        items = record.get(field)
        if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
            raise ValueError(f"field '{field}' must be a list of texts")


def taken(row: Record, *fields: str) -> Record:
    return {field: row[field] for field in fields if field in row}


def dropped(verdict: str = "no answer", why: str = "The reply is empty.") -> Grade:
    return graded(0, verdict, counted=False, detail=f"{why} Upstream leaves the case out.")


def aborted(why: str, verdict: str = UNREADABLE, credit: float = 0) -> Grade:
    """Where upstream would crash or hang, the case is left out of its files instead."""
    return graded(0, verdict, credit, counted=False, forced_zero=True, detail=why)


def judged(answer: Answer, passes: bool, verdict: str | None, good: Sequence[str]) -> Grade:
    """`passes` is upstream's reading of the judge, and `verdict` the strict one."""
    if answer.content == FAILED_QUERY:
        return graded(passes, "failed request", 0)
    earns = verdict in good
    detail = "" if earns == passes else f"Upstream reads this as a {'pass' if passes else 'fail'}."
    return graded(passes, verdict or UNREADABLE, earns, detail=detail)


def counted(scored: Sequence[Scored]) -> list[Scored]:
    return [each for each in scored if each.grade.counted]


def grouped(rows: Iterable[Record], field: str) -> dict[str, list[Record]]:
    """In order of first appearance. A row whose field is a list joins the group of each item."""
    groups = defaultdict(list)
    for row in rows:
        for key in row[field] if isinstance(row[field], list) else [row[field]]:
            groups[key].append(row)
    return groups


def tally_by(rows: Iterable[Record], field: str, tally: Callable[[list[Record]], Record]) -> Record:
    return {key: tally(group) for key, group in grouped(rows, field).items()}


def mean_of(name: str, values: Sequence[float]) -> Figure:
    return Figure(name=name, value=fmean(values) if values else None, of=len(values))


def failure_rate(name: str, scored: Sequence[Scored]) -> Figure:
    """Upstream's number the way round that upstream gives it."""
    return mean_of(name, [1 - each.grade.score for each in counted(scored)])
