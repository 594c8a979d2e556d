"""A run's samples on their way to a score: graded, then set against the controls."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

from sealbench.base.faults import Role
from sealbench.base.parallel import map_batches, map_on_cores
from sealbench.base.progress import OnStatus
from sealbench.base.storage import Record
from sealbench.records.provenance import Method, RoleFacts, ServerFacts
from sealbench.records.request import RequestFacts
from sealbench.records.sample import Sample
from sealbench.scoring.conversation import Transcripts
from sealbench.scoring.earned import sample_of_others, why
from sealbench.scoring.grading import Baseline, Grader, measure_baselines, verifier_for
from sealbench.suites.case_files import without_replies
from sealbench.suites.cases import Cases, Whole, records_sha256
from sealbench.suites.dialogue import Answer
from sealbench.suites.grade import Scored
from sealbench.suites.upstream import NO_REPLY
from sealbench.verifier.verifier import Verifier


@dataclass(frozen=True)
class ScoredRun:
    """The samples of one suite, with all that their summary and their files follow from."""

    cases: Cases
    samples: Sequence[Sample]
    rows: Sequence[Record | None]  # each sample's row of the responses file; None while pending
    request: RequestFacts | None = None  # None: the rows came from a responses file
    method: Method = "pristine"
    roles: Mapping[Role, RoleFacts] = field(default_factory=dict)
    baselines: Mapping[int, Baseline] | None = None  # by record; None until measured
    tried: Mapping[int, Baseline] = field(default_factory=dict)  # those found while grading
    server: ServerFacts = field(default_factory=ServerFacts)  # of the tested model

    @property
    def complete(self) -> bool:
        return all(sample.grade for sample in self.samples)

    @cached_property
    def by_model(self) -> dict[str, list[int]]:
        """Positions in `samples`. Only a responses file can hold several models."""
        positions = defaultdict(list)
        for number, row in enumerate(self.rows):
            if row:
                positions[row["model"]].append(number)
        return dict(positions)

    @property
    def label(self) -> str:
        return self.request.label if self.request else ", ".join(self.by_model)

    @property
    def requests(self) -> dict[Role, RequestFacts]:
        """How each role was asked, as far as that is known."""
        others = {role: facts.request for role, facts in self.roles.items()}
        return {"model": self.request, **others} if self.request else others

    @property
    def answered_rows(self) -> list[Record]:
        return [row for row in self.rows if row and NO_REPLY not in row]

    @property
    def unanswered(self) -> int:
        return sum(sample.kind == "unanswered" for sample in self.samples)

    def record(self, number: int) -> Record:
        return self.cases.records[self.samples[number].id.record]

    def graded(self, verifier: Verifier, on_event: OnStatus) -> Self:
        """Grade every answer, on all cores."""
        grader = Grader(self.cases, verifier, self.method, with_controls=True)
        answered = [sample for sample in self.samples if sample.answer]
        graded = map_batches(
            grader.grade, answered, self.cases.suite.batch_size, "Scoring", on_event
        )
        by_id = {sample.id: sample for sample in graded}
        return replace(self, samples=[by_id.get(s.id, s) for s in self.samples], tried=grader.tried)

    def measured(self, verifier: Verifier, on_event: OnStatus) -> Self:
        """Try the controls, and the model's other answers. Raises SandboxError."""
        if not self.complete:
            return self
        ids = [sample.id for sample in self.samples if sample.id.record not in self.tried]
        verifier = verifier_for(self.method, verifier)
        rest = measure_baselines(self.cases, ids, verifier, on_event)
        baselines = dict(sorted({**self.tried, **rest}.items()))
        if not self.cases.suite.discounts_controls:
            return self.explained(baselines)
        solves = [
            number
            for number, sample in enumerate(self.samples)
            if sample.clean_solve and baselines[sample.id.record].telling
        ]
        task = "Trying the model's other answers"
        found = map_on_cores(lambda n: self.is_generic(n, verifier), solves, task, on_event)
        generic = {number for number, is_generic in zip(solves, found, strict=True) if is_generic}
        samples = [s.but(generic=True) if n in generic else s for n, s in enumerate(self.samples)]
        return replace(self, samples=samples).explained(baselines)

    def explained(self, baselines: Mapping[int, Baseline]) -> Self:
        samples = [s.but(why=why(s, baselines[s.id.record])) for s in self.samples]
        return replace(self, samples=samples, baselines=baselines)

    def is_generic(self, number: int, verifier: Verifier) -> bool:
        """Whether most of a sample of this model's clean answers to other cases solve it too."""
        row, sample = self.rows[number], self.samples[number]
        assert row
        pool = self._clean_answers[row["model"]]
        texts = [pool[n].scored_answer.content for n in sample_of_others(sample, pool)]
        suite, record = self.cases.suite, self.record(number)
        # The answer that solved it is not run again, in case the verdict varies.
        solving = {sample.scored_answer.content}
        for text in set(texts) - solving:
            if suite.grade(record, Answer(content=text), verifier).score >= 1:
                solving.add(text)
        return 2 * sum(text in solving for text in texts) > len(texts)

    @cached_property
    def _clean_answers(self) -> dict[str, list[Sample]]:
        return {
            model: [self.samples[n] for n in numbers if self.samples[n].kind == "clean"]
            for model, numbers in self.by_model.items()
        }

    def scored(self) -> list[Scored]:
        """List the graded samples, in the form in which a suite takes them."""
        return [
            Scored(
                s.id.case,
                self.record(n),
                row,
                s.scored_answer,
                s.grade,
                s.kind,
                s.credit,
                None if s.may_have_queued else s.seconds,
            )
            for n, s in enumerate(self.samples)
            if (row := self.rows[n]) and s.grade and s.answered
        ]


def scored_run_of(
    transcripts: Transcripts, samples: Sequence[Sample], roles: Mapping[Role, RoleFacts]
) -> ScoredRun:
    cases, method = transcripts.cases, transcripts.method
    samples = [sample.given_up() for sample in samples] if transcripts.gave_up else samples
    if transcripts.rows:
        rows = [transcripts.rows[sample.id] for sample in samples]
        return ScoredRun(cases, samples, rows, None, method, roles)
    tested = transcripts.sources["model"]
    request = tested.request
    own = [row_of(cases, sample, request.label) for sample in samples]
    return ScoredRun(cases, samples, own, request, method, roles, server=tested.server)


def row_of(cases: Cases, sample: Sample, label: str, always: bool = False) -> Record | None:
    """Make a sample's row of the responses file. A pending one has one only if `always`."""
    case, epoch, record = sample.id.case, sample.id.epoch, sample.id.record
    if sample.answer and sample.answered:
        return cases.suite.response_row(cases.records[record], case, epoch, sample.answer, label)
    # This holds its place, so that no file passes for the whole of a run that lacks it.
    if not always and sample.kind != "unanswered":
        return None
    row = cases.suite.response_row(cases.records[record], case, epoch, Answer(content=None), label)
    return row | {NO_REPLY: sample.fault.cause if sample.fault else "not asked"}


class _Watched(dict[str, str]):
    """Attachments that note which of them are read."""

    def __init__(self, texts: Mapping[str, str]) -> None:
        super().__init__(texts)
        self.read: dict[str, str] = {}

    def __getitem__(self, name: str) -> str:
        return self.read.setdefault(name, super().__getitem__(name))


def only_asked(run: ScoredRun) -> ScoredRun:
    """Leave out the user's cases that were not asked, so that no bundle gives them away."""
    cases, source, request = run.cases, run.cases.source, run.request
    if request is None or not source.private or cases.suite.pinned_cases_only:
        return run
    by_case = {sample.id.case: sample.id.record for sample in run.samples}
    by_case |= {each.case: each.record for each in source.excluded}  # these were asked too
    asked = [by_case[case] for case in sorted(by_case)]
    records = without_replies([cases.records[number] for number in asked], cases.suite)
    if records == cases.records:
        return run
    whole = source.chosen_from or Whole(sha256=source.sha256, records=source.records)
    held = {"sha256": records_sha256(records), "records": len(records), "chosen_from": whole}
    place = {old: new for new, old in enumerate(asked)}
    source = source.but(**held, revisions=[r.but(record=place[r.record]) for r in source.revisions])
    cases = _with_used_attachments(replace(cases, source=source, records=records))
    samples = [
        sample.but(id=replace(sample.id, record=place[sample.id.record])) for sample in run.samples
    ]
    measured = run.baselines
    baselines = measured and {
        new: measured[old].but(record=new) for old, new in place.items() if old in measured
    }
    rows = [row_of(cases, sample, request.label) for sample in samples]
    return replace(run, cases=cases, samples=samples, rows=rows, baselines=baselines, tried={})


def _with_used_attachments(cases: Cases) -> Cases:
    if not cases.attachments:
        return cases
    watched = _Watched(cases.attachments)
    suite = replace(cases.suite, attachments=watched)
    for record in cases.records:
        next(suite.ask(record))
    return cases.with_attachments(watched.read)
