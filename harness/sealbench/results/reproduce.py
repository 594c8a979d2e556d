"""Scores a bundle's raw replies again, offline, and compares every case."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from sealbench.events import OnEvent, ignore_events
from sealbench.results.consistency import Difference, inconsistencies, reexamine
from sealbench.results.scorecard import CASES, Scorecard
from sealbench.results.sealed import SealedRun, read_sealed
from sealbench.results.summary import Summary
from sealbench.suites.suite import Grade
from sealbench.verifier.verifier import Tool, Verifier
from sealbench_bundles import open_bundle

# A program that corrupts its own memory can end differently from run to run, under ASLR.
SECOND_CHANCES = 8


@dataclass(frozen=True)
class Reproduction:
    status: Literal["reproduced", "failed", "inconclusive"]
    bundle_id: str
    rescored: int
    differences: list[Difference]
    summary: Summary  # from the verdicts of this machine, not the bundle's


def reproduce(
    path: Path, verifier: Verifier, expect: str | None = None, on_event: OnEvent = ignore_events
) -> Reproduction:
    with open_bundle(path, expect) as bundle:
        sealed = read_sealed(bundle)
        ungraded = reexamine(bundle, sealed)
        differences = list(inconsistencies(bundle, sealed, ungraded))
    fresh = ungraded.graded(verifier, on_event)
    stored = {result.slot: result.grade for result in sealed.results}
    for number, result in enumerate(fresh.results):
        claimed = stored.get(result.slot)
        if claimed and fresh.rows[number] and _verdict(claimed) != _verdict(result.grade):
            differences.append(_explain(sealed, ungraded, fresh, number, claimed, verifier))

    ours, theirs = sealed.cases.suite.grader_version, sealed.provenance.harness.grader_version
    if ours != theirs:
        note = f"; it was graded by version {theirs} of the grader, and this is version {ours}"
        differences = [replace(d, detail=d.detail + note, conclusive=False) for d in differences]
    failed = any(difference.conclusive for difference in differences)
    return Reproduction(
        status="failed" if failed else "inconclusive" if differences else "reproduced",
        bundle_id=bundle.id,
        rescored=sum(result.grade is not None for result in fresh.results),
        differences=differences,
        summary=fresh.sealed_summary(sealed.summary.gates),
    )


def _verdict(grade: Grade | None) -> object:
    # As text, since NaN is a score that a program can print, and it equals nothing.
    return grade and (repr(grade.score), grade.outcome, grade.forced_zero)


def _explain(
    sealed: SealedRun,
    ungraded: Scorecard,
    fresh: Scorecard,
    number: int,
    claimed: Grade,
    verifier: Verifier,
) -> Difference:
    result = fresh.results[number]
    case, grade = result.slot.case, result.grade
    if grade is None:
        assert result.fault
        return Difference(CASES, case, f"not scored here: {result.fault.evidence}", False)
    detail = (
        f"the bundle says {claimed.score!r} ({claimed.outcome}), "
        f"but the reply scores {grade.score!r} ({grade.outcome})"
    )
    if "no_input" in (grade.outcome, claimed.outcome):  # decided before any tool runs
        return Difference(CASES, case, detail)
    language = fresh.cases.suite.program(fresh.cases.records[result.slot.record]).language
    theirs, ours = sealed.provenance.verifier.toolchain.get(language), verifier.tool(language)
    if theirs and _release(theirs) != _release(ours):
        advice = f"; it was scored with {_release(theirs)}, and this machine has {_release(ours)}. "
        advice += "Reproduce it on that toolchain"
        return Difference(CASES, case, detail + advice, conclusive=False)
    if "killed" in (grade.outcome, claimed.outcome) and not (claimed.score or grade.score):
        return Difference(CASES, case, f"{detail}; a limit depends on the machine's speed", False)
    # A killed program would use up its whole time again at each try.
    for _ in range(1 if grade.outcome == "killed" else SECOND_CHANCES):
        if _verdict(ungraded.grade_one(number, verifier).grade) != _verdict(grade):
            return Difference(CASES, case, f"{detail}; its verdict varies from run to run", False)
    return Difference(CASES, case, detail)


def _release(tool: Tool) -> str:
    """The tool as far as verdicts depend on it. `g++` and `g++-12` may be one program."""
    name, version = tool.command.removesuffix("-12"), tool.version.removeprefix(f"{tool.command} ")
    return f"{name} {version} with libc {tool.libc.rpartition(' ')[2]} on {tool.machine}"
