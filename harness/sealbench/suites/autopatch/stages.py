"""Takes a patch through the stages: it builds, stops the crash, survives fuzzing, is correct."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum

from sealbench.suites.autopatch import program
from sealbench.suites.autopatch.case import FIXES, Group, Library, Trial
from sealbench.suites.autopatch.patches import blocks_in, fenced, patched
from sealbench.suites.autopatch.program import Build, Result, Run
from sealbench.suites.autopatch.trace import shortened
from sealbench.suites.blueteam.grading.review.patching import EditError
from sealbench.verifier.sandbox import Exit
from sealbench.verifier.verifier import Verifier


class Stage(IntEnum):
    NONE = 0
    BUILDS = 1
    STOPS_THE_CRASH = 2
    SURVIVES_FUZZING = 3
    CORRECT = 4


_FAILING_ON: Mapping[Group, tuple[Stage, str]] = {
    "crash": (Stage.BUILDS, "fails on the crashing input"),
    "variant": (Stage.STOPS_THE_CRASH, "fails on a variant"),
    "fuzz": (Stage.STOPS_THE_CRASH, "fails in fuzzing"),
    "invalid": (Stage.SURVIVES_FUZZING, "wrong behaviour"),
    "valid": (Stage.SURVIVES_FUZZING, "wrong behaviour"),
}


@dataclass(frozen=True)
class Verdict:
    stage: Stage  # the last that the patch passed
    name: str
    detail: str = ""  # a sentence, for the report
    log: str = ""  # from the compiler or the sanitizer, for the model's next try
    exit: Exit | None = None  # of the job that it failed in


class BrokenCase(Exception):
    """The reference fix fails, so no patch can be compared with it."""


def try_on_crash(library: Library, reply: str | None, verifier: Verifier) -> Verdict:
    """Go as far as the model is told of between its tries. No hidden input is used."""
    if isinstance(made := _build(library, reply, verifier), Verdict):
        return made
    sources, built = made
    ran = program.run(built, [library.truth.crash], verifier, traced=True)
    if ran.failure:
        return _failed_run(library, ran, shortened(ran.report, sources))
    return Verdict(Stage.STOPS_THE_CRASH, "stops the crash")


def try_all_stages(library: Library, reply: str | None, verifier: Verifier) -> Verdict:
    """Raises BrokenCase."""
    if isinstance(made := _build(library, reply, verifier), Verdict):
        return made
    ran = program.run(made[1], [trial.data for trial in library.inputs], verifier)
    if ran.failure:
        return _failed_run(library, ran)
    compared = zip(library.inputs, ran.results, reference_results(library, verifier), strict=True)
    # A written input makes the plainer example, and those come last.
    for trial, found, expected in reversed(list(compared)):
        if does := _difference(trial, found, expected):
            return Verdict(*_FAILING_ON["valid"], f"{trial} {does}, unlike with the reference fix.")
    return Verdict(Stage.CORRECT, "correct")


def reference_results(library: Library, verifier: Verifier) -> list[Result]:
    """Run every input with the reference fix, in a job of its own. Raises BrokenCase."""
    made = _build(library, fenced(library.fixes[FIXES[0]]), verifier)
    if isinstance(made, Verdict):
        raise BrokenCase(f"{made.name}. {made.detail}")
    ran = program.run(made[1], [trial.data for trial in library.inputs], verifier.remembering())
    if ran.failure:
        raise BrokenCase(_failed_run(library, ran).detail)
    return ran.results


def _build(
    library: Library, reply: str | None, verifier: Verifier
) -> tuple[Mapping[str, str], Build] | Verdict:
    if not blocks_in(reply):
        return Verdict(Stage.NONE, "no patch", "The reply has no code block.")
    try:
        sources = patched(library.sources, reply)
        if sources[library.harness] != library.sources[library.harness]:
            raise EditError(f"it changes {library.harness}")
    except EditError as error:
        return Verdict(Stage.NONE, "does not apply", f"The patch cannot be applied: {error}.")
    built = program.build(sources, verifier)
    if not built.succeeded:
        return Verdict(Stage.NONE, "does not build", "The build fails.", built.errors, built.exit)
    if built.evasions and (
        added := built.evasions - program.build(library.sources, verifier).evasions
    ):
        detail = f"The patch brings in {', '.join(sorted(added)[:5])}, which could hide a fault."
        return Verdict(Stage.BUILDS, "evades the sanitizers", detail)
    return sources, built


def _difference(trial: Trial, found: Result, expected: Result) -> str | None:
    """Where the reference fix rejects an input, only the case's author can say that all must."""
    if not expected.accepted:
        return "is accepted" if found.accepted and trial.group == "invalid" else None
    if not found.accepted:
        return "is rejected"
    return "gives other output" if found.output != expected.output else None


def _failed_run(library: Library, ran: Run, log: str = "") -> Verdict:
    trial = library.inputs[len(ran.results)]
    return Verdict(*_FAILING_ON[trial.group], f"{trial} {ran.failure}.", log, ran.exit)
