"""A run's result, for a person to read."""

import shlex
from collections.abc import Iterator

from sealbench.gates.result import Gate
from sealbench.results.outcome import Outcome
from sealbench.results.summary import Summary
from sealbench_tui.output import FAILED, PASSED, WARNING, ExitCode, print_json, say, say_field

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


def show_summary(summary: Summary) -> None:
    source = summary.cases
    whose = {
        "built-in": "sealbench's own cases, so not a CyberSecEval score",
        "file": f"cases from {source.file}",
        "responses": f"replies from {source.file}, of unknown provenance",
    }[source.origin]
    say_field("Suite", f"{source.suite}: {whose}")
    counts = {name.replace("_", " "): n for name, n in summary.counts.items() if n}
    total = counts.pop("cases")
    say_field("Replies", f"{total}: " + ", ".join(f"{n} {name}" for name, n in counts.items()))
    for place, value in _leaves(summary.stats or {}):
        say_field(
            "Score", (f"{value:.3f}" if isinstance(value, float) else str(value), "bold"), place
        )
    usage = summary.usage
    if usage.prompt_tokens and usage.completion_tokens:
        cost = f", at a cost of {usage.cost:g}" if usage.cost is not None else ""
        say_field(
            "Tokens", f"{usage.prompt_tokens:,} read, {usage.completion_tokens:,} written{cost}"
        )
    if summary.stats:
        say_field("Method", summary.methodology)
    if forced := [gate.name for gate in summary.gates if gate.forced]:
        say_field("Forced", (f"past {', '.join(forced)}: the measurement may be broken", WARNING))


def _leaves(stats: dict[str, object], place: str = "") -> Iterator[tuple[str, object]]:
    for name, value in stats.items():
        if isinstance(value, dict):
            yield from _leaves(value, f"{place}  {name}")
        else:
            yield f"{place}  {name}", value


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
    else:
        say(("Complete.", PASSED))
    if outcome.bundle or (last and last.name is not Gate.PREFLIGHT):
        show_summary(summary)
    if outcome.bundle:
        say_field("Bundle", str(outcome.bundle))
        say_field("ID", outcome.bundle_id or "")
    if outcome.bundle and summary.status == "complete":
        say_field("Check it", shlex.join(["sealbench", "reproduce", str(outcome.bundle)]))
    elif summary.cases.origin != "responses":
        fix = ["--fix"] if last and not last.open and "--fix" in (last.fix or "") else []
        say_field("Go on", shlex.join(["sealbench", "resume", str(outcome.run_dir), *fix]))
