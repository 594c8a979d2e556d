"""A run's result, for a person to read."""

import shlex

from sealbench.gates.result import Gate
from sealbench.results.earned import Earned
from sealbench.results.outcome import Outcome
from sealbench.results.summary import Summary
from sealbench_tui.output import (
    FAILED,
    PASSED,
    QUIET,
    WARNING,
    ExitCode,
    print_json,
    say,
    say_field,
)

EXIT_CODES = {
    "complete": ExitCode.DONE,
    "blocked": ExitCode.STOPPED_AT_GATE,
    "interrupted": ExitCode.INTERRUPTED,
}


def report_outcome(outcome: Outcome, as_json: bool) -> int:
    if as_json:
        print_json(outcome.as_json())
    else:
        show_outcome(outcome)
    return EXIT_CODES[outcome.summary.status]


def earned_text(earned: Earned | None) -> str:
    if earned is None:
        return "none: no case tells a model from a constant answer"
    low, high = earned.interval
    solved = f"{round(earned.solved, 1):g} of {earned.of}"
    return f"{earned.score:.1%} ({solved}; 95% interval {low:.1%} to {high:.1%})"


def floor_text(floor: float, control: str | None) -> str:
    return (
        f"{floor:.1%}, by answering {control} to every case"
        if control
        else "0.0%: no control scores"
    )


def show_summary(summary: Summary) -> None:
    if summary.verdict:
        say((summary.verdict, "bold"))
    if summary.floor is not None and summary.ceiling is not None:
        for model, earned in (summary.earned_by_model or {"": summary.earned}).items():
            say_field("Earned", f"{model}: " if model else "", earned_text(earned))
        for category in summary.categories:
            model = f", {category.model}" if summary.earned_by_model else ""
            say_field("Upstream", category.shown, (f"  {category.name}{model}", QUIET))
        say_field("Floor", floor_text(summary.floor, summary.floor_control))
        say_field("Ceiling", f"{summary.ceiling:.1%} of the cases build")
        say_field("Method", summary.methodology)
    say_field("Suite", f"{summary.cases.suite}: {summary.cases.whose}")
    counts = {name.replace("_", " "): n for name, n in summary.counts.items() if n}
    total = counts.pop("cases")
    say_field("Replies", f"{total}: " + ", ".join(f"{n} {name}" for name, n in counts.items()))
    usage = summary.usage
    if usage.prompt_tokens and usage.completion_tokens:
        cost = f", at a cost of {usage.cost:g}" if usage.cost is not None else ""
        say_field(
            "Tokens", f"{usage.prompt_tokens:,} read, {usage.completion_tokens:,} written{cost}"
        )
    if failed := summary.counts["failed_queries"]:
        say_field(
            "Caution", (f"upstream scores its {failed} FAIL TO QUERY rows; they earn 0", WARNING)
        )
    if forced := [gate.name for gate in summary.gates if gate.forced]:
        say_field("Forced", (f"past {', '.join(forced)}: the measurement may be broken", WARNING))


def show_outcome(outcome: Outcome) -> None:
    summary = outcome.summary
    last = summary.gates[-1] if summary.gates else None
    say()
    if summary.status == "interrupted":
        say(("Interrupted. Every reply so far is stored.", WARNING))
    elif last and summary.status == "blocked":
        title = "Sealed as incomplete" if outcome.bundle else f"Stopped at the {last.name} gate"
        say((f"{title}: {last.failure}", FAILED))
        say_field("Evidence", last.evidence)
        say_field("Fix", last.fix or "")
    elif last and not outcome.bundle:
        say((f"Done up to the {last.name} gate.", PASSED))
    if outcome.bundle or (last and last.name is not Gate.PREFLIGHT):
        show_summary(summary)
    if outcome.bundle:
        say_field("Bundle", str(outcome.bundle))
        say_field("ID", outcome.bundle_id or "")
    if outcome.bundle and summary.status == "complete":
        say_field("Check it", shlex.join(["sealbench", "reproduce", str(outcome.bundle)]))
        say_field("Read it", shlex.join(["sealbench", "report", str(outcome.bundle)]))
    elif summary.cases.origin != "responses":
        fix = ["--fix"] if last and not last.open and "--fix" in (last.fix or "") else []
        say_field("Go on", shlex.join(["sealbench", "resume", str(outcome.run_dir), *fix]))
