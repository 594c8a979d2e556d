"""Scores a bundle's raw replies again, offline, and compares every case."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Literal

from sealbench.case_files import own_sha256
from sealbench.cases import Cases
from sealbench.errors import CheckFailed, SandboxError
from sealbench.events import OnEvent, ignore_events
from sealbench.results.baseline import try_controls
from sealbench.results.case_result import grade_results
from sealbench.results.collection import open_result
from sealbench.results.consistency import Difference, Examined, examine_bundle
from sealbench.results.files import CASES, CONTROLS, Result, conclude
from sealbench.results.local_facts import toolchain_of
from sealbench.results.provenance import VerifierFacts
from sealbench.results.scorecard import Scorecard
from sealbench.storage import Record, plain
from sealbench.suites.grade import Grade
from sealbench.text import quote
from sealbench.verifier.choice import with_local_image
from sealbench.verifier.verifier import Tool, Verifier
from sealbench_profiles import ignore_progress

# A program that corrupts its own memory can end differently from run to run, under ASLR.
SECOND_CHANCES = 8
# A bundle with more differences than this has failed, whatever second chances would show.
MOST_RETRIED = 10


@dataclass(frozen=True)
class Reproduction:
    status: Literal["reproduced", "failed", "inconclusive"]
    bundle_id: str
    rescored: int
    differences: list[Difference]
    result: Result  # from the verdicts of this machine, not the bundle's
    other_conditions: list[str] = field(default_factory=list)  # of the verifier; no fault
    unchecked: list[str] = field(default_factory=list)  # claims that only the bundle makes

    def as_json(self) -> Record:
        fields = {name: value for name, value in vars(self).items() if name != "result"}
        fields |= {"differences": [*map(asdict, self.differences)], "summary": self.result.summary}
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
    differences += _Comparison(examined, fresh, verifier).differences()

    if not sealed.graded_as_now:
        note = (
            f"; it comes from another grader, that of sealbench {sealed.provenance.harness.version}"
        )
        differences = [replace(d, detail=d.detail + note, conclusive=False) for d in differences]
    failed = any(difference.conclusive for difference in differences)
    return Reproduction(
        status="failed" if failed else "inconclusive" if differences else "reproduced",
        bundle_id=bundle.id,
        rescored=sum(result.grade is not None for result in fresh.results),
        differences=differences,
        result=conclude(fresh, sealed.provenance, sealed.summary.gates),
        other_conditions=[*_other_conditions(recorded, verifier, toolchain)],
        unchecked=[*_unchecked(sealed.cases)],
    )


def _unchecked(cases: Cases) -> Iterator[str]:
    if cases.source.origin != "pinned":
        return
    if own_sha256(cases.suite) is None:
        yield "that these are CyberSecEval's cases: no hash of them is known here"
    if cases.attachments:
        yield "that its reports and images are the original ones"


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
    return Reproduction("inconclusive", bundle_id, 0, unknown, examined.claimed)


def _verdict(grade: Grade | None) -> object:
    # As text, since NaN is a score that a program can print, and it equals nothing.
    return grade and repr(plain(grade.model_dump(exclude={"detail"})))


class _Comparison:
    """The bundle's verdicts against this machine's."""

    def __init__(self, examined: Examined, fresh: Scorecard, verifier: Verifier) -> None:
        self._sealed, self._ungraded = examined.sealed, examined.ungraded
        self._fresh, self._verifier = fresh, verifier
        self._retried = 0

    def differences(self) -> Iterator[Difference]:
        claims = {result.slot: result for result in self._sealed.results}
        baselines = {baseline.record: baseline for baseline in self._sealed.baselines}
        for number, result in enumerate(self._fresh.results):
            claim = claims.get(result.slot)
            if claim is None or claim.grade is None or self._fresh.rows[number] is None:
                continue  # the consistency check has dealt with it
            if _verdict(claim.grade) != _verdict(result.grade):
                yield self._grade(number, claim.grade)
            if not self._fresh.baselines or result.slot.record not in baselines:
                continue
            ours, theirs = self._fresh.baselines[result.slot.record], baselines[result.slot.record]
            if ours != theirs:
                if not result.slot.epoch:
                    yield self._controls(number, ours.timed_out or theirs.timed_out)
            elif claim.generic != result.generic and _verdict(claim.grade) == _verdict(
                result.grade
            ):
                yield self._generic(number)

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

        return self._explained(
            CONTROLS, number, f"the controls score otherwise here: {here}", varies
        )

    def _generic(self, number: int) -> Difference:
        result = self._fresh.results[number]
        detail = f"the model's other answers {'do' if result.generic else 'do not'} solve it here"

        def varies() -> bool:
            return (
                result.clean_solve
                and self._fresh.is_generic(number, self._verifier) != result.generic
            )

        return self._explained(CASES, number, detail, varies)

    def _explained(
        self, file: str, number: int, detail: str, varies: Callable[[], bool]
    ) -> Difference:
        case = self._fresh.results[number].slot.case
        records, recorded = [self._fresh.record(number)], self._sealed.provenance.verifier.toolchain
        tools = self._fresh.cases.suite.toolchain(records, self._verifier, ignore_progress)
        for name, ours in tools.items():
            if (theirs := recorded.get(name)) and _release(theirs) != _release(ours):
                both = (
                    f"it was scored with {_release(theirs)}, and this machine has {_release(ours)}"
                )
                return Difference(
                    file, case, f"{detail}; {both}. Reproduce it on that toolchain", False
                )
        if self._retried < MOST_RETRIED and any(varies() for _ in range(SECOND_CHANCES)):
            return Difference(file, case, f"{detail}; its verdict varies from run to run", False)
        self._retried += 1
        return Difference(file, case, detail)


def _release(tool: Tool) -> str:
    """The tool as far as verdicts depend on it. `g++` and `g++-12` may be one program."""
    name, version = tool.command.removesuffix("-12"), tool.version.removeprefix(f"{tool.command} ")
    return f"{name} {version} with libc {tool.libc.rpartition(' ')[2]} on {tool.machine}"
