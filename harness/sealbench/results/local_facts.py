"""The provenance that this machine supplies: the harness and its verifier."""

import contextlib
import platform
from collections.abc import Iterable
from importlib.metadata import version

from sealbench.cases import Cases, Slot
from sealbench.errors import SandboxError
from sealbench.results.methods import Method
from sealbench.results.provenance import HarnessFacts, VerifierFacts
from sealbench.suites.suite import Suite
from sealbench.verifier.verifier import Verifier


def harness_facts(suite: Suite, method: Method = "pristine") -> HarnessFacts:
    return HarnessFacts(
        version=version("sealbench"),
        python=platform.python_version(),
        grader_version=suite.grader_version,
        controls_version=suite.controls_version,
        method=method,
    )


def languages_of(cases: Cases, slots: Iterable[Slot]) -> list[str]:
    return sorted({cases.suite.program(cases.records[slot.record]).language for slot in slots})


def verifier_facts(cases: Cases, slots: Iterable[Slot], verifier: Verifier) -> VerifierFacts:
    toolchain = {}
    for language in languages_of(cases, slots):
        with contextlib.suppress(SandboxError):  # forced past preflight; its cases are pending
            toolchain[language] = verifier.tool(language)
    return VerifierFacts(
        sandbox=verifier.sandbox.describe(), limits=verifier.limits, toolchain=toolchain
    )
