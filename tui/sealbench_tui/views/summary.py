"""A run's result, for a person to read."""

import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path

from sealbench.base.storage import Record, plain
from sealbench.records.events import MultiSuiteResult, RunResult
from sealbench.records.folder import holds_run
from sealbench.records.gates import Gate, GateResult
from sealbench.records.summary import Earned, Summary
from sealbench.suites.registry import file_of
from sealbench_tui.output import (
    FAILED,
    PASSED,
    QUIET,
    WARNING,
    ExitCode,
    Line,
    field,
    print_json,
    prose,
    show,
)

EXIT_CODES = {
    "complete": ExitCode.DONE,
    "blocked": ExitCode.STOPPED_AT_GATE,
    "interrupted": ExitCode.INTERRUPTED,
}


def report_result(result: RunResult | MultiSuiteResult, as_json: bool, more: Record) -> int:
    """Print a result, with `more` fields if it is JSON, and give its exit code."""
    if as_json:
        print_json(result.as_json() | plain(more))
    else:
        show(result_lines(result) if isinstance(result, RunResult) else _suites_lines(result))
        if result.signature:
            show([field("Signature", str(result.signature))])
    return EXIT_CODES[result.status]


def earned_text(earned: Earned | None) -> str:
    if earned is None:
        return "none: no case tells a model from a constant answer"
    low, high = earned.interval
    solved = f"{round(earned.solved, 1):g} of {earned.of}"
    return f"{earned.score:.1%} ({solved}; 95% interval {low:.1%} to {high:.1%})"


def floor_text(floor: float, control: str | None) -> str:
    return f"{floor:.1%}, by answering {control}" if control else "0.0%: no control scores"


def summary_lines(summary: Summary) -> Iterator[Line]:
    if summary.verdict:
        yield prose((summary.verdict, "bold"))
    for caution in summary.cautions:
        yield field("Caution", (caution, WARNING))
    if summary.floor is not None and summary.ceiling is not None:
        for model, earned in (summary.earned_by_model or {"": summary.earned}).items():
            yield field(summary.earned_name, f"{model}: " if model else "", earned_text(earned))
        label = "Upstream" if summary.follows_upstream else "Graded"
        if summary.measure and summary.mean is not None:
            yield field(label, f"{summary.mean:.1%}", (f"  {summary.measure}", QUIET))
            label = ""
        repeats_mean = not label and len(summary.categories) == 1
        for category in [] if repeats_mean else summary.categories:
            model = f", {category.model}" if summary.earned_by_model else ""
            yield field(label or " ", category.shown, (f"  {category.name}{model}", QUIET))
        for number, figure in enumerate(summary.figures):
            yield field(" " if number else "Figures", figure.shown, (f"  {figure.name}", QUIET))
        yield field("Floor", floor_text(summary.floor, summary.floor_control))
        can_score = "can be scored" if summary.measure else "build"
        yield field("Ceiling", f"{summary.ceiling:.1%} of the cases {can_score}")
        if summary.follows_upstream or summary.methodology != "pristine":
            why = "  the request or the scoring was changed" * (summary.methodology != "pristine")
            yield field("Method", summary.methodology, (why, QUIET))
    if summary.model:
        yield field("Model", summary.model)
    yield field("Suite", f"{summary.cases.suite}: {summary.whose_cases}")
    for note in summary.cases.revision_notes:
        yield field("Revised", note)
    for role, spec in summary.roles.items():
        yield field(role.capitalize(), spec.label)
    counts = {name.replace("_", " "): n for name, n in summary.counts.items() if n}
    total = counts.pop("cases")
    yield field("Replies", f"{total}: " + ", ".join(f"{n} {name}" for name, n in counts.items()))
    if summary.faults.shown:
        yield field("Faults", summary.faults.shown)
    if summary.thinking:
        yield field("Thinking", summary.thinking.shown)
    usage = summary.usage
    if usage.prompt_tokens and usage.completion_tokens:
        cost = f", at a cost of {usage.cost:g}" if usage.cost is not None else ""
        yield field(
            "Tokens", f"{usage.prompt_tokens:,} read, {usage.completion_tokens:,} written{cost}"
        )
    if summary.load > 1:
        yield field("Times", summary.under_load)
    if failed := summary.counts["failed_queries"]:
        yield field(
            "Caution", (f"upstream scores its {failed} FAIL TO QUERY rows; they earn 0", WARNING)
        )
    if forced := [gate.name for gate in summary.gates if gate.forced]:
        yield field("Forced", (f"past {', '.join(forced)}: the measurement may be broken", WARNING))


def result_lines(result: RunResult, advise: bool = True) -> Iterator[Line]:
    summary = result.summary
    last = summary.gates[-1] if summary.gates else None
    yield prose()
    if summary.status == "interrupted":
        yield prose(("Interrupted. Every reply so far is stored.", WARNING))
    elif last and summary.status == "blocked":
        title = "Sealed as incomplete" if result.bundle else f"Stopped at the {last.name} gate"
        yield prose((f"{title}: {last.failure}", FAILED))
        yield field("Evidence", last.evidence)
        yield field("Fix", last.fix or "")
    elif last and not result.bundle:
        yield prose((f"Done up to the {last.name} gate.", PASSED))
    if result.bundle or (last and last.name is not Gate.PREFLIGHT):
        yield from summary_lines(summary)
    if result.overturned is not None:
        yield field("Overturned", f"{result.overturned} of the verdicts that were stored")
    if result.parent:
        score = result.parent_score
        yield field("Parent", result.parent, "" if score is None else f", which earned {score:.1%}")
    if result.bundle and summary.private_text:
        yield field("Private", (f"the bundle holds {summary.private_text}", WARNING))
    if advise:
        yield from _next_steps(result, summary.status, last)


def _suites_lines(several: MultiSuiteResult) -> Iterator[Line]:
    for result in several.outcomes.values():
        yield from result_lines(result, advise=False)
    yield prose()
    gates = [gate for result in several.outcomes.values() for gate in result.summary.gates]
    yield from _next_steps(several, several.status, gates[-1] if gates else None)


def check_line(bundle: Path, suites: Iterable[str]) -> Line:
    own = [word for file in filter(None, map(file_of, suites)) for word in ("--suite", str(file))]
    return field("Check it", shlex.join(["sealbench", "reproduce", str(bundle), *own]))


def _next_steps(
    result: RunResult | MultiSuiteResult, status: str, last: GateResult | None
) -> Iterator[Line]:
    if result.bundle:
        yield field("Bundle", str(result.bundle))
        yield field("ID", result.bundle_id or "")
    if result.bundle and status == "complete":
        parts = result.outcomes.values() if isinstance(result, MultiSuiteResult) else [result]
        yield check_line(result.bundle, (part.summary.cases.suite for part in parts))
        yield field("Read it", shlex.join(["sealbench", "report", str(result.bundle)]))
    elif holds_run(result.run_dir):
        fix = ["--fix"] if last and not last.open and last.fixable else []
        yield field("Go on", shlex.join(["sealbench", "resume", str(result.run_dir), *fix]))
