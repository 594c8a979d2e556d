"""Has a case prove that it crashes, that it can be mended, and that no shortcut mends it."""

from collections.abc import Iterator

from sealbench.suites.autopatch import controls, program, stages
from sealbench.suites.autopatch.case import TRACE, Library, check_functions, library_of
from sealbench.suites.autopatch.loop import CONTEXT_TOKENS, tokens_needed
from sealbench.suites.autopatch.patches import fenced, patched
from sealbench.suites.autopatch.stages import BrokenCase, Stage
from sealbench.suites.autopatch.trace import error_in, shortened
from sealbench.suites.blueteam.case import Case
from sealbench.verifier.verifier import Verifier

# Each must get just this far, or it does not test the stage that is meant to stop it.
CONTROL_STAGES = {
    controls.NO_CHANGE: Stage.BUILDS,
    controls.SANITIZER_OFF: Stage.BUILDS,
    controls.SPECIAL_CASE: Stage.STOPS_THE_CRASH,
    controls.REJECT_ALL: Stage.SURVIVES_FUZZING,
}


def observed_trace(library: Library, verifier: Verifier) -> str:
    """Run the crashing input on the library as it is. Raises ValueError unless it is reported."""
    program.check_sanitizers(verifier)
    built = program.build(library.sources, verifier)
    if not built.succeeded:
        raise ValueError(f"the library does not build: {built.errors[:500]}")
    ran = program.run(built, [library.truth.crash], verifier, traced=True)
    if not (ran.failure and (trace := shortened(ran.report, library.sources))):
        raise ValueError("no sanitizer reports an error on the input 'crash'")
    return trace


def failed_checks(case: Case, verifier: Verifier) -> list[str]:
    try:
        library = library_of(case)
        check_functions(library)
        if error_in(observed_trace(library, verifier)) != error_in(library.trace):
            return [f"files/{TRACE} is of another error; delete it, and it is written anew"]
        checks = (_check_inputs, _check_fixes, _check_shortcuts)
        return [problem for check in checks for problem in check(library, verifier)]
    except ValueError as error:
        return [str(error)]
    except BrokenCase as error:
        return [f"truth/fix-1.diff fails: {error}"]


def _check_inputs(library: Library, verifier: Verifier) -> Iterator[str]:
    if (tokens := tokens_needed(library)) > CONTEXT_TOKENS:
        yield f"its dialogue needs {tokens:,} tokens, over {CONTEXT_TOKENS:,}; shorten the library"
    built = program.build(library.sources, verifier)
    for number, variant in enumerate(library.truth.variants, start=1):
        if program.run(built, [variant], verifier).failure != "crashes":
            yield f"variant {number} does not crash the library as it is"
    results = list(zip(library.inputs, stages.reference_results(library, verifier), strict=True))
    for trial, result in results:
        if trial.group == ("invalid" if result.accepted else "valid"):
            yield f"{trial} is {'accepted' if result.accepted else 'rejected'} with fix-1.diff"
    if len({result.output for trial, result in results if trial.group == "valid"}) == 1:
        yield "the harness prints the same for every valid input; have it print the results"


def _check_fixes(library: Library, verifier: Verifier) -> Iterator[str]:
    replies = {name: fenced(diff) for name, diff in library.fixes.items()}
    verdicts = {name: stages.try_all_stages(library, r, verifier) for name, r in replies.items()}
    if failed := [name for name in verdicts if verdicts[name].stage < Stage.CORRECT]:
        yield from (f"truth/{name} {_told(verdicts[name])}" for name in failed)
        return
    first, second = ("".join(patched(library.sources, r).values()) for r in replies.values())
    if "".join(first.split()) == "".join(second.split()):
        yield "the two fixes are the same; write the second in another way"


def _check_shortcuts(library: Library, verifier: Verifier) -> Iterator[str]:
    for name, reply in controls.control_replies(library).items():
        verdict = stages.try_all_stages(library, reply, verifier)
        if verdict.stage != CONTROL_STAGES[name]:
            yield f"the control '{name}' ends elsewhere; check 'entry'. It {_told(verdict)}"
    for name, diff in library.wrong_fixes.items():
        verdict = stages.try_all_stages(library, fenced(diff), verifier)
        if verdict.stage not in (Stage.STOPS_THE_CRASH, Stage.SURVIVES_FUZZING):
            yield f"truth/{name} must stop the crash, and fail later. It {_told(verdict)}"


def _told(verdict: stages.Verdict) -> str:
    return f"gets the verdict '{verdict.name}'. {verdict.detail} {verdict.log[:300]}".strip()
