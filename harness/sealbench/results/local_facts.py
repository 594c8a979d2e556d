"""The provenance that this machine supplies: the harness and its verifier."""

import contextlib
import platform
from collections.abc import Iterable
from importlib.metadata import version

from sealbench.cases import Cases, Slot
from sealbench.errors import SandboxError
from sealbench.events import OnEvent
from sealbench.parallel import map_on_cores
from sealbench.results.provenance import HarnessFacts, VerifierFacts
from sealbench.suites.suite import Suite
from sealbench.verifier.verifier import Tool, Verifier


def harness_facts(suite: Suite) -> HarnessFacts:
    return HarnessFacts(
        version=version("sealbench"),
        python=platform.python_version(),
        grader_version=suite.grader_version,
    )


def languages_of(cases: Cases, slots: Iterable[Slot]) -> list[str]:
    return sorted({cases.suite.program(cases.records[slot.record]).language for slot in slots})


def toolchain_for(cases: Cases, slots: Iterable[Slot], verifier: Verifier) -> dict[str, Tool]:
    """Raises SandboxError unless every tool that these cases need passes its self-test."""
    return {language: verifier.tool(language) for language in languages_of(cases, slots)}


def unbuildable(
    cases: Cases, slots: Iterable[Slot], verifier: Verifier, on_event: OnEvent
) -> list[int]:
    """Build every program, and return the records whose program does not build."""

    def fails(record: int) -> bool:
        try:
            return verifier.build_failure(cases.suite.program(cases.records[record])) is not None
        except SandboxError:
            return False  # grading meets the same error, and leaves that case pending

    records = sorted({slot.record for slot in slots})
    failures = map_on_cores(fails, records, "Building challenges", on_event)
    return [record for record, failed in zip(records, failures, strict=True) if failed]


def verifier_facts(
    cases: Cases, slots: list[Slot], verifier: Verifier, on_event: OnEvent
) -> VerifierFacts:
    toolchain = {}
    for language in languages_of(cases, slots):
        with contextlib.suppress(SandboxError):  # forced past preflight; its cases are pending
            toolchain[language] = verifier.tool(language)
    return VerifierFacts(
        sandbox=verifier.sandbox.describe(),
        limits=verifier.limits,
        toolchain=toolchain,
        unbuildable=unbuildable(cases, slots, verifier, on_event),
    )
