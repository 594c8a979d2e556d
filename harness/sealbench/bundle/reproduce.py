"""Scores a bundle's raw replies again, offline, and compares every case."""

import contextlib
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Literal

from sealbench.base.errors import CheckFailed, SandboxError
from sealbench.base.progress import OnStatus, ignore_events
from sealbench.base.statistics import sign_test
from sealbench.base.storage import Record, plain
from sealbench.base.text import count_of, quote
from sealbench.bundle.collection import open_result
from sealbench.bundle.consistency import Consistency, check_consistency, named
from sealbench.bundle.history import FROM_THE_MODEL, Difference, sealers_word
from sealbench.bundle.read import transcripts_of
from sealbench.bundle.rerun import rerun_actions
from sealbench.records.provenance import VerifierFacts
from sealbench.records.replay import Replay
from sealbench.scoring.evaluation import CASES, CONTROLS, Evaluation, evaluate, toolchain_of
from sealbench.scoring.grading import Baseline, Grader, try_controls, verifier_for
from sealbench.scoring.scored_run import ScoredRun
from sealbench.suites.grade import Grade
from sealbench.verifier.choice import with_local_image
from sealbench.verifier.verifier import Tool, Verifier
from sealbench_profiles import ignore_progress

# A program that corrupts its own memory can end differently from run to run, under ASLR.
SECOND_CHANCES = 8
# A bundle with more differences than this has failed, whatever second chances would show.
MOST_RETRIED = 10
# Another toolchain changes verdicts both ways. Past these odds, it is no explanation.
ONE_SIDED = 0.01


@dataclass
class Verdicts:
    """How many of the bundle's verdicts differ from this machine's, and in whose favour."""

    differing: int = 0
    higher: int = 0  # in the bundle
    lower: int = 0

    def add(self, claimed: Grade, ours: Grade) -> None:
        theirs, own = (
            (g.score, g.score if g.credit is None else g.credit) for g in (claimed, ours)
        )
        self.differing += 1
        self.higher += theirs > own
        self.lower += theirs < own

    def __str__(self) -> str:
        return (
            f"{count_of(self.differing, 'verdict differs', 'verdicts differ')}: {self.higher} in "
            f"the bundle's favour, {self.lower} against it"
        )


@dataclass(frozen=True)
class Reproduction:
    """Whether a bundle's scores follow from its replies on this machine."""

    status: Literal["reproduced", "failed", "inconclusive"]
    bundle_id: str
    rescored: int
    differences: list[Difference]
    result: Evaluation  # from the verdicts of this machine, not the bundle's
    other_conditions: list[str] = field(default_factory=list)  # of the verifier; no fault
    unchecked: list[str] = field(default_factory=list)  # claims that only the bundle makes
    verdicts: Verdicts = field(default_factory=Verdicts)

    def after(self, replay: Replay | None) -> "Reproduction":
        """Strike from the unchecked claims the one that a consistent replay has checked."""
        if replay is None or not all(model.status == "consistent" for model in replay.models):
            return self
        return replace(self, unchecked=[each for each in self.unchecked if each != FROM_THE_MODEL])

    def as_json(self) -> Record:
        fields = {name: value for name, value in vars(self).items() if name != "result"}
        fields |= {"differences": [*map(asdict, self.differences)], "summary": self.result.summary}
        fields["verdicts"] = asdict(self.verdicts)
        return dict(plain(fields))


def reproduce(
    path: Path, verifier: Verifier, expect: str | None = None, on_event: OnStatus = ignore_events
) -> Reproduction:
    with open_result(path, expect) as bundle:
        checked = check_consistency(bundle)
        sealed, differences = checked.sealed, list(checked.differences)
        if not sealed.can_be_scored:
            return _not_scored_again(checked, bundle.id)
        acting = [sample.id for sample in checked.ungraded.samples if sample.actions]
        played = transcripts_of(bundle, sealed, checked.ungraded.method)[0] if acting else None
    checked = replace(checked, claimed=None)  # a whole result, which is no longer needed
    recorded, toolchain = sealed.provenance.verifier, {}
    verifier = verifier.within(with_local_image(verifier.sandbox, recorded.image))
    with contextlib.suppress(SandboxError):  # each case that needs the tool then says so
        ids = [sample.id for sample in checked.ungraded.samples]
        toolchain = toolchain_of(sealed.cases, ids, verifier, on_event)
    fresh = checked.ungraded.graded(verifier, on_event)
    try:
        fresh = fresh.measured(verifier, on_event)
    except SandboxError as error:
        differences.append(Difference(CONTROLS, None, f"not tried here: {error}", False))
    comparison = _Regrading(checked, fresh, verifier)
    differences += named(comparison.differences(), sealed)
    others = [*_other_tools(recorded, toolchain)]
    if played:
        unlike, notes = rerun_actions(played, acting, verifier, on_event)
        differences, others = differences + named(unlike, sealed), others + notes
    if recorded.image and recorded.image != (here := verifier.sandbox.image):
        here = here or verifier.sandbox.describe()
        others.insert(
            0, f"it was scored in the image {quote(recorded.image, 80)}, and here in {here}"
        )
    failed = any(difference.conclusive for difference in differences)
    return Reproduction(
        status="failed" if failed else "inconclusive" if differences else "reproduced",
        bundle_id=bundle.id,
        rescored=sum(sample.grade is not None for sample in fresh.samples),
        differences=differences,
        result=evaluate(fresh, sealed.provenance, sealed.summary.gates),
        other_conditions=others,
        unchecked=sealers_word(sealed.provenance, sealed.cases),
        verdicts=comparison.verdicts,
    )


def _other_tools(recorded: VerifierFacts, toolchain: Mapping[str, Tool]) -> Iterator[str]:
    for name, ours in toolchain.items():
        if (theirs := recorded.toolchain.get(name)) and _release(theirs) != _release(ours):
            there = quote(_release(theirs), 160)
            yield f"it was scored with {there}, and here with {_release(ours)}"


def _not_scored_again(checked: Consistency, bundle_id: str) -> Reproduction:
    if checked.claimed is None:
        raise CheckFailed(f"The bundle contradicts itself ({checked.differences[0]}).")
    detail = (
        "it is redacted. Its earned score and counts follow from its grades, but its grades, "
        f"stats and figures can be reproduced only from {checked.sealed.provenance.parent}"
    )
    if (missing := checked.sealed.cases.stand_in) and not checked.sealed.provenance.redacted:
        detail = f"its grades were not checked. {missing.needed}"
    if any(difference.conclusive for difference in checked.differences):
        return Reproduction("failed", bundle_id, 0, checked.differences, checked.claimed)
    unknown = [*checked.differences, Difference(CASES, None, detail, conclusive=False)]
    word = sealers_word(checked.sealed.provenance, checked.sealed.cases)
    return Reproduction("inconclusive", bundle_id, 0, unknown, checked.claimed, unchecked=word)


def _verdict(grade: Grade | None, whole: bool = True) -> object:
    """Another grader has words and facts of its own, so then only the numbers are compared."""
    ignored = {"detail", "timed_out", *(() if whole else ("verdict", "facts", "outcome"))}
    # As text, since NaN is a score that a program can print, and it equals nothing.
    return grade and repr(plain(grade.model_dump(exclude=ignored)))


class _Regrading:
    """The bundle's verdicts against this machine's."""

    def __init__(self, checked: Consistency, fresh: ScoredRun, verifier: Verifier) -> None:
        self._sealed, self._ungraded = checked.sealed, checked.ungraded
        self._fresh, self._verifier = fresh, verifier
        self._same_grader = self._sealed.graded_as_now
        self._tools, self._retried = verifier_for(fresh.method, verifier), 0
        self.verdicts = Verdicts()
        self._laid_on_toolchain = Verdicts()  # of programs that build on both machines

    def differences(self) -> list[Difference]:
        found, lean = list(self._each_case()), self._laid_on_toolchain
        if lean.higher > lean.lower and sign_test(lean.higher, lean.lower) < ONE_SIDED:
            found.insert(0, Difference(CASES, None, f"{lean}; no other toolchain is so one-sided"))
        return found

    def _by_another_grader(self, file: str, case: int, detail: str) -> Difference:
        theirs = self._sealed.provenance.harness
        grader = f"sealbench {quote(theirs.version, 20)}"
        grader = "another version of its suite" if theirs.suite else grader
        return Difference(file, case, f"{detail}; it was graded by {grader}", False)

    def _each_case(self) -> Iterator[Difference]:
        claims = {sample.id: sample for sample in self._sealed.samples}
        baselines = {baseline.record: baseline for baseline in self._sealed.baselines}
        for number, sample in enumerate(self._fresh.samples):
            claim = claims.get(sample.id)
            if claim is None or claim.grade is None or self._fresh.rows[number] is None:
                continue  # the consistency check has dealt with it
            same = _verdict(claim.grade, self._same_grader) == _verdict(
                sample.grade, self._same_grader
            )
            if not same:
                yield self._grade(number, claim.grade)
            if not self._fresh.baselines or sample.id.record not in baselines:
                continue
            ours, theirs = self._fresh.baselines[sample.id.record], baselines[sample.id.record]
            if not self._same_controls(ours, theirs):
                if not sample.id.epoch:
                    yield self._controls(number, ours.timed_out or theirs.timed_out)
            elif same and claim.generic != sample.generic:
                yield self._generic(number)

    def _same_controls(self, ours: Baseline, theirs: Baseline) -> bool:
        if self._same_grader:
            return ours == theirs
        shared = ours.controls.keys() & theirs.controls.keys()  # a release may add some
        scores = [[each.controls[name] for name in shared] for each in (ours, theirs)]
        return bool(shared) and ours.builds == theirs.builds and scores[0] == scores[1]

    def _grade(self, number: int, claimed: Grade) -> Difference:
        sample = self._fresh.samples[number]
        case, grade = sample.id.case, sample.grade
        if grade is None:
            assert sample.fault
            return Difference(CASES, case, f"not scored here: {sample.fault.evidence}", False)
        detail = (
            f"the bundle says {claimed.score!s} ({claimed.verdict or claimed.outcome}), "
            f"but the reply scores {grade.score!s} ({grade.verdict or grade.outcome})"
        )
        self.verdicts.add(claimed, grade)
        # Upstream's own score is the same under every grader, unless one of them had to force it.
        is_upstreams = self._fresh.cases.suite.follows_upstream and claimed.score != grade.score
        forced = claimed.forced_zero or grade.forced_zero
        if not self._same_grader and (not is_upstreams or (forced and claimed.score < grade.score)):
            if claimed.score == grade.score:
                detail = f"the bundle has it earn {claimed.credit}, but it earns {grade.credit}"
            return self._by_another_grader(CASES, case, detail)
        if "no_input" in (grade.outcome, claimed.outcome):  # decided before any tool runs
            return Difference(CASES, case, detail)
        if grade.timed_out or claimed.timed_out:
            return Difference(
                CASES, case, f"{detail}; a busy machine can pass the time limit", False
            )

        def varies() -> bool:
            grader = Grader(self._fresh.cases, self._verifier, self._fresh.method)
            (again,) = grader.grade([self._ungraded.samples[number]])
            return _verdict(again.grade) != _verdict(grade)

        if self._other_toolchain(number) and "unbuildable" not in (claimed.outcome, grade.outcome):
            self._laid_on_toolchain.add(claimed, grade)
        return self._explained(CASES, number, detail, varies)

    def _controls(self, number: int, timed_out: bool) -> Difference:
        fresh, record = self._fresh, self._fresh.samples[number].id.record
        assert fresh.baselines
        ours = fresh.baselines[record]
        here = f"it is solved by {ours.solved_by or 'none'}" if ours.builds else "it does not build"

        if timed_out:
            detail = "a control passed the time limit on one of the two machines"
            return Difference(CONTROLS, fresh.samples[number].id.case, detail, conclusive=False)

        def varies() -> bool:
            return try_controls(fresh.cases, [record], self._tools) != [ours]

        detail = f"the controls score otherwise here: {here}"
        if not (self._same_grader or fresh.cases.suite.follows_upstream):
            return self._by_another_grader(CONTROLS, fresh.samples[number].id.case, detail)
        return self._explained(CONTROLS, number, detail, varies)

    def _generic(self, number: int) -> Difference:
        sample = self._fresh.samples[number]
        detail = f"the model's other answers {'do' if sample.generic else 'do not'} solve it here"

        def varies() -> bool:
            generic = sample.clean_solve and self._fresh.is_generic(number, self._tools)
            return generic != sample.generic

        return self._explained(CASES, number, detail, varies)

    def _other_toolchain(self, number: int) -> str | None:
        """How the tools that this case needs differ from the bundle's, if they do."""
        records, recorded = [self._fresh.record(number)], self._sealed.provenance.verifier
        tools = self._fresh.cases.suite.toolchain(records, self._verifier, ignore_progress)
        return next(_other_tools(recorded, tools), None)

    def _explained(
        self, file: str, number: int, detail: str, varies: Callable[[], bool]
    ) -> Difference:
        case = self._fresh.samples[number].id.case
        if both := self._other_toolchain(number):
            return Difference(
                file, case, f"{detail}; {both}. Reproduce it on that toolchain", False
            )
        if self._retried < MOST_RETRIED and any(varies() for _ in range(SECOND_CHANCES)):
            return Difference(file, case, f"{detail}; its verdict varies from run to run", False)
        self._retried += 1
        return Difference(file, case, detail)


def _release(tool: Tool) -> str:
    """The tool as far as verdicts depend on it. A distribution's suffix or patch level does not."""
    name = re.sub(r"-\d+$", "", tool.command)
    return f"{name} {_series(tool.version)} with libc {_series(tool.libc)} on {tool.machine}"


def _series(version: str) -> str:
    found = re.search(r"\d{1,9}\.\d{1,9}", re.sub(r"\([^()]*\)", "", version[:200]))
    return found[0] if found else "unknown"
