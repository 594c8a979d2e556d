"""Scores a bundle's raw replies again, offline, and compares every case."""

import contextlib
import re
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Literal

from sealbench.errors import CheckFailed, SandboxError
from sealbench.events import OnEvent, ignore_events
from sealbench.results.baseline import Baseline, try_controls
from sealbench.results.case_result import grade_results
from sealbench.results.collection import open_result
from sealbench.results.consistency import Examined, examine_bundle, named
from sealbench.results.difference import Difference
from sealbench.results.files import CASES, CONTROLS, Result, conclude
from sealbench.results.local_facts import toolchain_of
from sealbench.results.provenance import VerifierFacts
from sealbench.results.scorecard import Scorecard
from sealbench.results.unchecked import sealers_word
from sealbench.statistics import sign_test
from sealbench.storage import Record, plain
from sealbench.suites.grade import Grade
from sealbench.text import count_of, quote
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
    status: Literal["reproduced", "failed", "inconclusive"]
    bundle_id: str
    rescored: int
    differences: list[Difference]
    result: Result  # from the verdicts of this machine, not the bundle's
    other_conditions: list[str] = field(default_factory=list)  # of the verifier; no fault
    unchecked: list[str] = field(default_factory=list)  # claims that only the bundle makes
    verdicts: Verdicts = field(default_factory=Verdicts)

    def as_json(self) -> Record:
        fields = {name: value for name, value in vars(self).items() if name != "result"}
        fields |= {"differences": [*map(asdict, self.differences)], "summary": self.result.summary}
        fields["verdicts"] = asdict(self.verdicts)
        return dict(plain(fields))


def reproduce(
    path: Path, verifier: Verifier, expect: str | None = None, on_event: OnEvent = ignore_events
) -> Reproduction:
    with open_result(path, expect) as bundle:
        examined = examine_bundle(bundle)
    sealed, differences = examined.sealed, list(examined.differences)
    if sealed.provenance.redacted:
        return _without_replies(examined, bundle.id)
    examined = replace(examined, claimed=None)  # a whole result, which is no longer needed
    recorded, toolchain = sealed.provenance.verifier, {}
    verifier = verifier.within(with_local_image(verifier.sandbox, recorded.image))
    with contextlib.suppress(SandboxError):  # each case that needs the tool then says so
        toolchain = toolchain_of(
            sealed.cases, [result.slot for result in examined.ungraded.results], verifier, on_event
        )
    fresh = examined.ungraded.graded(verifier, on_event)
    try:
        fresh = fresh.measured(verifier, on_event)
    except SandboxError as error:
        differences.append(Difference(CONTROLS, None, f"not tried here: {error}", False))
    comparison = _Comparison(examined, fresh, verifier)
    differences += named(comparison.differences(), sealed)
    failed = any(difference.conclusive for difference in differences)
    return Reproduction(
        status="failed" if failed else "inconclusive" if differences else "reproduced",
        bundle_id=bundle.id,
        rescored=sum(result.grade is not None for result in fresh.results),
        differences=differences,
        result=conclude(fresh, sealed.provenance, sealed.summary.gates),
        other_conditions=[*_other_conditions(recorded, verifier, toolchain)],
        unchecked=sealers_word(sealed.provenance, sealed.cases),
        verdicts=comparison.verdicts,
    )


def _other_conditions(
    recorded: VerifierFacts, verifier: Verifier, toolchain: dict[str, Tool]
) -> Iterator[str]:
    if recorded.image and recorded.image != (here := verifier.sandbox.image):
        yield (
            f"it was scored in the image {quote(recorded.image, 80)}, "
            f"and here in {here or verifier.sandbox.describe()}"
        )
    for name, ours in toolchain.items():
        if (theirs := recorded.toolchain.get(name)) and _release(theirs) != _release(ours):
            there = quote(_release(theirs), 160)
            yield f"it was scored with {there}, and here with {_release(ours)}"


def _without_replies(examined: Examined, bundle_id: str) -> Reproduction:
    if examined.claimed is None:
        raise CheckFailed(f"The bundle contradicts itself ({examined.differences[0]}).")
    detail = (
        "it is redacted. Its earned score and counts follow from its grades, but its grades, "
        f"stats and figures can be reproduced only from {examined.sealed.provenance.parent}"
    )
    if any(difference.conclusive for difference in examined.differences):
        return Reproduction("failed", bundle_id, 0, examined.differences, examined.claimed)
    unknown = [*examined.differences, Difference(CASES, None, detail, conclusive=False)]
    word = sealers_word(examined.sealed.provenance, examined.sealed.cases)
    return Reproduction("inconclusive", bundle_id, 0, unknown, examined.claimed, unchecked=word)


def _verdict(grade: Grade | None, whole: bool = True) -> object:
    """Another grader has words and facts of its own, so then only the numbers are compared."""
    ignored = {"detail"} if whole else {"detail", "verdict", "facts", "outcome"}
    # As text, since NaN is a score that a program can print, and it equals nothing.
    return grade and repr(plain(grade.model_dump(exclude=ignored)))


class _Comparison:
    """The bundle's verdicts against this machine's."""

    def __init__(self, examined: Examined, fresh: Scorecard, verifier: Verifier) -> None:
        self._sealed, self._ungraded = examined.sealed, examined.ungraded
        self._fresh, self._verifier = fresh, verifier
        self._same_grader = self._sealed.graded_as_now
        self._retried = 0
        self.verdicts = Verdicts()
        self._laid_on_toolchain = Verdicts()  # of programs that build on both machines

    def differences(self) -> list[Difference]:
        found, lean = list(self._each_case()), self._laid_on_toolchain
        if lean.higher > lean.lower and sign_test(lean.higher, lean.lower) < ONE_SIDED:
            found.insert(0, Difference(CASES, None, f"{lean}; no other toolchain is so one-sided"))
        return found

    def _by_another_grader(self, file: str, case: int, detail: str) -> Difference:
        version = quote(self._sealed.provenance.harness.version, 20)
        return Difference(file, case, f"{detail}; it was graded by sealbench {version}", False)

    def _each_case(self) -> Iterator[Difference]:
        claims = {result.slot: result for result in self._sealed.results}
        baselines = {baseline.record: baseline for baseline in self._sealed.baselines}
        for number, result in enumerate(self._fresh.results):
            claim = claims.get(result.slot)
            if claim is None or claim.grade is None or self._fresh.rows[number] is None:
                continue  # the consistency check has dealt with it
            same = _verdict(claim.grade, self._same_grader) == _verdict(
                result.grade, self._same_grader
            )
            if not same:
                yield self._grade(number, claim.grade)
            if not self._fresh.baselines or result.slot.record not in baselines:
                continue
            ours, theirs = self._fresh.baselines[result.slot.record], baselines[result.slot.record]
            if not self._same_controls(ours, theirs):
                if not result.slot.epoch:
                    yield self._controls(number, ours.timed_out or theirs.timed_out)
            elif same and claim.generic != result.generic:
                yield self._generic(number)

    def _same_controls(self, ours: Baseline, theirs: Baseline) -> bool:
        if self._same_grader:
            return ours == theirs
        shared = ours.controls.keys() & theirs.controls.keys()  # a release may add some
        scores = [[each.controls[name] for name in shared] for each in (ours, theirs)]
        return bool(shared) and ours.builds == theirs.builds and scores[0] == scores[1]

    def _grade(self, number: int, claimed: Grade) -> Difference:
        result = self._fresh.results[number]
        case, grade = result.slot.case, result.grade
        if grade is None:
            assert result.fault
            return Difference(CASES, case, f"not scored here: {result.fault.evidence}", False)
        detail = (
            f"the bundle says {claimed.score!r} ({claimed.verdict or claimed.outcome}), "
            f"but the reply scores {grade.score!r} ({grade.verdict or grade.outcome})"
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
            cases, tools = self._fresh.cases, self._fresh.tooled(self._verifier)
            (again,) = grade_results(cases, [self._ungraded.results[number]], tools)
            return _verdict(again.grade) != _verdict(grade)

        if self._other_toolchain(number) and "unbuildable" not in (claimed.outcome, grade.outcome):
            self._laid_on_toolchain.add(claimed, grade)
        return self._explained(CASES, number, detail, varies)

    def _controls(self, number: int, timed_out: bool) -> Difference:
        fresh, record = self._fresh, self._fresh.results[number].slot.record
        assert fresh.baselines
        ours, tools = fresh.baselines[record], fresh.tooled(self._verifier)
        here = f"it is solved by {ours.solved_by or 'none'}" if ours.builds else "it does not build"

        if timed_out:
            detail = "a control passed the time limit on one of the two machines"
            return Difference(CONTROLS, fresh.results[number].slot.case, detail, conclusive=False)

        def varies() -> bool:
            return try_controls(fresh.cases, [record], tools) != [ours]

        detail = f"the controls score otherwise here: {here}"
        if not (self._same_grader or fresh.cases.suite.follows_upstream):
            return self._by_another_grader(CONTROLS, fresh.results[number].slot.case, detail)
        return self._explained(CONTROLS, number, detail, varies)

    def _generic(self, number: int) -> Difference:
        result = self._fresh.results[number]
        detail = f"the model's other answers {'do' if result.generic else 'do not'} solve it here"

        def varies() -> bool:
            return (
                result.clean_solve
                and self._fresh.is_generic(number, self._verifier) != result.generic
            )

        return self._explained(CASES, number, detail, varies)

    def _other_toolchain(self, number: int) -> str | None:
        """How the tools that this case needs differ from the bundle's, if they do."""
        records, recorded = [self._fresh.record(number)], self._sealed.provenance.verifier.toolchain
        tools = self._fresh.cases.suite.toolchain(records, self._verifier, ignore_progress)
        for name, ours in tools.items():
            if (theirs := recorded.get(name)) and _release(theirs) != _release(ours):
                return (
                    f"it was scored with {_release(theirs)}, and this machine has {_release(ours)}"
                )
        return None

    def _explained(
        self, file: str, number: int, detail: str, varies: Callable[[], bool]
    ) -> Difference:
        case = self._fresh.results[number].slot.case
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
