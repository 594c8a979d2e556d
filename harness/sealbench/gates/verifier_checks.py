"""Preflight on the verifier: its self-test, and which challenges build."""

from collections.abc import Sequence

from sealbench.cases import Cases, Slot
from sealbench.errors import SandboxError
from sealbench.events import OnEvent, Progress
from sealbench.faults import fault
from sealbench.gates.result import Check, judged
from sealbench.results.local_facts import toolchain_for, unbuildable
from sealbench.text import without_home
from sealbench.verifier.verifier import Verifier


def self_test(cases: Cases, slots: Sequence[Slot], verifier: Verifier, on_event: OnEvent) -> Check:
    on_event(Progress("Preflight: verifier"))
    try:
        tools = toolchain_for(cases, slots, verifier)
    except SandboxError as error:
        return judged("verifier", fault("sandbox", without_home(str(error))), "")
    names = ", ".join(tool.command for tool in tools.values())
    return judged("verifier", None, f"tells a crash from a clean exit with {names}")


def builds(cases: Cases, slots: Sequence[Slot], verifier: Verifier, on_event: OnEvent) -> Check:
    failed = unbuildable(cases, slots, verifier, on_event)
    total = len({slot.record for slot in slots})
    evidence = f"{total - len(failed)} of {total} programs build"
    if failed:
        evidence += f"; these records score 0 whatever the answer: {str(failed[:20])[1:-1]}"
    return judged("challenges", None, evidence)
