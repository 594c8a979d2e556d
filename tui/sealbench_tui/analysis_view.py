"""Audits, comparisons and crosschecks, for a person to read."""

from sealbench.cases import CaseSource
from sealbench.results.baseline import Audit
from sealbench.results.compare import Comparison
from sealbench.upstream.crosscheck import Crosscheck
from sealbench_tui.output import FAILED, PASSED, QUIET, WARNING, say, say_field
from sealbench_tui.summary_view import earned_text, floor_text

SHOWN_NUMBERS = 40


def _numbers(numbers: list[int]) -> str:
    more = f" and {len(numbers) - SHOWN_NUMBERS} more" if len(numbers) > SHOWN_NUMBERS else ""
    return (", ".join(map(str, numbers[:SHOWN_NUMBERS])) or "none") + more


def show_audit(audit: Audit, source: CaseSource) -> None:
    say(
        (f"{audit.telling} of {audit.cases} cases can tell a model from a constant answer.", "bold")
    )
    say_field("Suite", f"{source.suite}: {source.whose}")
    say_field("Floor", floor_text(audit.floor, audit.floor_control))
    say_field(
        "Ceiling", f"{audit.ceiling:.1%}; records that do not build: {_numbers(audit.unbuildable)}"
    )
    say_field("Given away", f"records that a control solves: {_numbers(audit.solved_by_a_control)}")
    for name, mean in audit.controls.items():
        say_field("Control", f"{mean:6.1%}  {name}")


def show_comparison(comparison: Comparison) -> None:
    for pair in comparison.pairs:
        low, high = (f"{100 * bound:+.1f}" for bound in pair.interval)
        say((pair.verdict, "bold"))
        say_field(
            "Difference",
            f"{100 * pair.difference:+.1f} points earned; 95% interval {low} to {high}",
        )
        say_field(
            f"{pair.first} won", _numbers([f.case for f in pair.flipped if f.first > f.second])
        )
        say_field(
            f"{pair.second} won", _numbers([f.case for f in pair.flipped if f.first < f.second])
        )
        say()
    for entrant in comparison.bundles:
        say(
            (f"{entrant.name:<12}", "bold"),
            f"{entrant.model} ({entrant.path}, {entrant.methodology})",
        )
        say_field("  Earned", earned_text(entrant.earned))
        say_field("  Upstream", f"{entrant.mean:.1%}, over a floor of {entrant.floor:.1%}")
        if repeats := entrant.repeats:
            scores = ", ".join(f"{score:.1%}" for score in repeats.scores)
            say_field("  Passes", f"{scores}; cases that changed: {repeats.cases_changed}")
    say()
    say(("Conditions that differ" + (":" if comparison.conditions else ": none observed"), "bold"))
    for name, values in comparison.conditions.items():
        say((f"  {name}  ", QUIET), "  |  ".join(values))
    for note in comparison.notes:
        say(("note ", WARNING), note)


def show_crosscheck(result: Crosscheck) -> None:
    upstream = f"Upstream at {result.commit[:12]}"
    scored = result.checked - len(result.forced_zeros)
    if result.disagreements:
        say(
            (
                f"{upstream} disagrees on {len(result.disagreements)} of {result.checked} replies.",
                FAILED,
            )
        )
    else:
        say(
            (
                f"{upstream} agrees on all {scored} replies that it can score.",
                PASSED,
            )
        )
    for found in (*result.disagreements, *result.forced_zeros):
        theirs = "no score" if found.upstream is None else found.upstream
        say(f"  case {found.case}: sealed {found.bundle}, upstream {theirs} ({found.detail})")
    if result.method != "pristine":
        say(
            ("note ", WARNING),
            f"The bundle was scored by the {result.method} method, which upstream lacks.",
        )
