"""The provenance that this machine supplies: the harness and its verifier."""

import contextlib
import os
import platform
from collections.abc import Iterable
from importlib.metadata import version

from sealbench.cases import Cases, Slot
from sealbench.errors import SandboxError
from sealbench.events import OnEvent, as_events, ignore_events
from sealbench.results.methods import Method
from sealbench.results.provenance import HarnessFacts, VerifierFacts
from sealbench.suites.suite import Suite
from sealbench.verifier.verifier import Tool, Verifier


def harness_facts(
    suite: Suite, method: Method = "pristine", prompt_version: int | None = None
) -> HarnessFacts:
    return HarnessFacts(
        version=version("sealbench"),
        python=platform.python_version(),
        image=os.environ.get("SEALBENCH_IMAGE") or None,
        grader_version=suite.grader_version,
        controls_version=suite.controls_version,
        prompt_version=prompt_version or suite.prompt_version,
        method=method,
    )


def toolchain_of(
    cases: Cases, slots: Iterable[Slot], verifier: Verifier, on_event: OnEvent = ignore_events
) -> dict[str, Tool]:
    """Sets up and proves what grading runs. Raises SandboxError."""
    records = [cases.records[number] for number in {slot.record for slot in slots}]
    return dict(cases.suite.toolchain(records, verifier, as_events(on_event)))


def verifier_facts(cases: Cases, slots: Iterable[Slot], verifier: Verifier) -> VerifierFacts:
    toolchain = {}
    with contextlib.suppress(SandboxError):  # forced past preflight; its cases are pending
        toolchain = toolchain_of(cases, slots, verifier)
    return VerifierFacts(
        sandbox=verifier.sandbox.describe(),
        image=verifier.sandbox.image,
        limits=verifier.limits,
        toolchain=toolchain,
    )
