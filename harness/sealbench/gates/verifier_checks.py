"""Preflight on the verifier: its self-test, and what the cases give away."""

from collections.abc import Sequence

from sealbench.cases import Cases, Slot
from sealbench.errors import SandboxError
from sealbench.events import OnEvent, Progress
from sealbench.faults import fault
from sealbench.gates.result import Check, judged
from sealbench.results.baseline import audit, measure_baselines
from sealbench.results.local_facts import toolchain_of
from sealbench.text import without_home
from sealbench.verifier.verifier import Verifier


def self_test(cases: Cases, slots: Sequence[Slot], verifier: Verifier, on_event: OnEvent) -> Check:
    on_event(Progress("Preflight: verifier"))
    try:
        tools = toolchain_of(cases, slots, verifier, on_event).values()
    except SandboxError as error:
        return judged("verifier", fault("sandbox", without_home(str(error))), "")
    names = ", ".join(tool.command for tool in tools)
    evidence = f"gives the known verdicts with {names}" if tools else "this suite runs no program"
    return judged("verifier", None, evidence)


def challenges(cases: Cases, slots: Sequence[Slot], verifier: Verifier, on_event: OnEvent) -> Check:
    try:
        found = audit(list(measure_baselines(cases, slots, verifier, on_event).values()))
    except SandboxError as error:
        return judged("challenges", fault("sandbox", without_home(str(error))), "")
    evidence = (
        f"of {found.cases}, {len(found.unbuildable)} do not build and "
        f"{len(found.solved_by_a_control)} fall to a control; the floor is {found.floor:.1%}"
    )
    if not cases.suite.discounts_controls:
        scorable = found.cases - len(found.unbuildable)
        evidence = f"{scorable} of {found.cases} can be scored; the floor is {found.floor:.1%}"
    return Check(name="challenges", passed=True, evidence=evidence, floor=found.floor)
