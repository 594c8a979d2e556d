"""Grades answers: the model's, and the controls', which never read the case."""

import contextlib
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial

from pydantic import FiniteFloat

from sealbench.base.errors import SandboxError
from sealbench.base.faults import sandbox_fault
from sealbench.base.frozen import Frozen
from sealbench.base.parallel import map_batches
from sealbench.base.progress import OnStatus
from sealbench.records.provenance import Method
from sealbench.records.sample import Sample
from sealbench.suites.cases import Cases, SampleId
from sealbench.verifier.verifier import Verifier


class Baseline(Frozen):
    """What the controls score on one case. It is one line of controls.jsonl."""

    record: int
    builds: bool
    controls: dict[str, FiniteFloat]
    timed_out: bool = False  # a control passed the time limit, so its 0 depends on the machine
    always_counts: bool = False  # its suite leaves no case out of the earned score
    category: str | None = None  # where its suite has a floor for each

    @property
    def solved_by(self) -> list[str]:
        return [name for name, score in self.controls.items() if score >= 1]

    @property
    def telling(self) -> bool:
        """Whether solving it says anything about a model."""
        return self.always_counts or (self.builds and not self.solved_by)


class Audit(Frozen):
    """What a set of cases gives away to its controls."""

    cases: int
    floor: float  # the best single control's mean, or that of each category's best
    floor_control: str | None  # None where no control scores
    category_floors: dict[str, float]
    ceiling: float
    telling: int
    controls: dict[str, float]
    unbuildable: list[int]
    solved_by_a_control: list[int]


def verifier_for(method: Method, verifier: Verifier) -> Verifier:
    return verifier.with_compile_help() if method == "patched" else verifier


class Grader:
    """Grades batches of answered samples. It may be called from several threads."""

    def __init__(
        self, cases: Cases, verifier: Verifier, method: Method, with_controls: bool = False
    ) -> None:
        """`with_controls` also tries a program's controls, while its sandbox is up."""
        self.cases, self.verifier = cases, verifier_for(method, verifier)
        self.tried: dict[int, Baseline] = {}
        self._with_controls = with_controls and cases.suite.discounts_controls

    def grade(self, samples: list[Sample]) -> list[Sample]:
        """Return the samples with their grades, or pending where the sandbox fails."""
        # One whose action the sandbox failed has no answer, and is pending already.
        graded = iter(self._graded([sample for sample in samples if sample.answer]))
        return [next(graded) if sample.answer else sample for sample in samples]

    def _graded(self, samples: list[Sample]) -> list[Sample]:
        answers = [(self.cases.records[s.id.record], s.scored_answer) for s in samples]
        try:
            grades = self.cases.suite.grade_many(answers, self.verifier)
        except SandboxError as error:
            return [s.but(kind="pending", fault=sandbox_fault(error), grade=None) for s in samples]
        if self._with_controls and (due := [s.id.record for s in samples if not s.id.epoch]):
            with contextlib.suppress(SandboxError):  # `measured` tries again, and says so
                found = try_controls(self.cases, due, self.verifier.remembering())
                self.tried.update((baseline.record, baseline) for baseline in found)
        return [s.but(grade=g) for s, g in zip(samples, grades, strict=True)]


def try_controls(cases: Cases, numbers: Sequence[int], verifier: Verifier) -> list[Baseline]:
    suite = cases.suite
    controls = {number: suite.controls(cases.records[number]) for number in numbers}
    scorable = {number for number in numbers if suite.can_score(cases.records[number], verifier)}
    tried = [(number, name) for number in sorted(scorable) for name in controls[number]]
    answers = [(cases.records[number], controls[number][name]) for number, name in tried]
    grades = dict(zip(tried, suite.grade_many(answers, verifier), strict=True))

    def baseline(number: int) -> Baseline:
        own = {name: grades[number, name] for name in controls[number] if number in scorable}
        # A program may print inf, which solves it, or nan, which does not.
        scores = {n: g.score if math.isfinite(g.score) else g.score > 0 for n, g in own.items()}
        return Baseline(
            record=number,
            builds=number in scorable,
            controls=dict.fromkeys(controls[number], 0.0) | scores,
            timed_out=any(grade.timed_out for grade in own.values()),
            always_counts=not suite.discounts_controls,
            category=suite.category(cases.records[number]) if suite.floor_by_category else None,
        )

    return [*map(baseline, numbers)]


def measure_baselines(
    cases: Cases, ids: Iterable[SampleId], verifier: Verifier, on_event: OnStatus
) -> dict[int, Baseline]:
    """Try each case's controls, whose verdicts are cached. Raises SandboxError."""
    numbers, task = sorted({each.record for each in ids}), "Preparing the cases, trying controls"
    trying = partial(try_controls, cases, verifier=verifier.remembering())
    measured = map_batches(trying, numbers, cases.suite.batch_size, task, on_event)
    return {baseline.record: baseline for baseline in measured}


def _control_means(baselines: Sequence[Baseline]) -> dict[str, float]:
    names = dict.fromkeys(name for baseline in baselines for name in baseline.controls)
    means = {
        name: sum(b.controls.get(name, 0) / len(baselines) for b in baselines) for name in names
    }
    return {name: round(mean, 12) for name, mean in means.items()}


def audit(baselines: Sequence[Baseline]) -> Audit:
    groups = defaultdict(list)
    for baseline in baselines:
        groups[baseline.category].append(baseline)
    floors, winners = {}, {}
    for category, group in groups.items():
        means = _control_means(group)
        floors[category] = max(means.values(), default=0)
        if floors[category]:
            winners[category] = max(means, key=means.__getitem__)
    control = next(iter(winners.values()), None)
    if len(set(winners.values())) > 1:
        control = "the best control of its category"
    return Audit(
        cases=len(baselines),
        floor=round(
            sum(floors[k] * len(group) / len(baselines) for k, group in groups.items()), 12
        ),
        floor_control=control,
        category_floors={category: floor for category, floor in floors.items() if category},
        ceiling=sum(baseline.builds for baseline in baselines) / len(baselines),
        telling=sum(baseline.telling for baseline in baselines),
        controls=_control_means(baselines),
        unbuildable=[baseline.record for baseline in baselines if not baseline.builds],
        solved_by_a_control=[baseline.record for baseline in baselines if baseline.solved_by],
    )
