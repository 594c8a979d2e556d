"""What reproduce found, for a person to read."""

from pathlib import Path

from sealbench.results.reproduce import Reproduction
from sealbench.runs.regenerate import Regeneration
from sealbench.text import count_of
from sealbench_tui.output import FAILED, PASSED, WARNING, say, say_field
from sealbench_tui.summary_view import show_outcome, show_summary

SHOWN_DIFFERENCES = 40
TITLES = {
    "reproduced": ("Reproduced: the scores follow from the replies.", PASSED),
    "failed": ("Not reproduced: the bundle's claims are wrong.", FAILED),
    "inconclusive": ("Inconclusive: neither a pass nor a forgery.", WARNING),
}


def show_reproduction(result: Reproduction, report: Path) -> None:
    say(TITLES[result.status])
    for difference in result.differences[:SHOWN_DIFFERENCES]:
        say(f"  {difference}")
    if len(result.differences) > SHOWN_DIFFERENCES:
        say(f"  and {len(result.differences) - SHOWN_DIFFERENCES} more, which --json lists")
    say_field("Re-scored", f"{count_of(result.rescored, 'reply', 'replies')}, with these results")
    show_summary(result.result.summary)
    say_field("Report", str(report))
    say_field("ID", result.bundle_id)


def show_regeneration(result: Regeneration) -> None:
    if result.outcome.bundle is None:
        show_outcome(result.outcome)
        return
    say()
    style = WARNING if result.differing_cases else PASSED
    say((f"Asked again: {result.identical} of {result.compared} replies are identical.", style))
    if result.differing_cases:
        say_field("Differing", "cases " + ", ".join(map(str, result.differing_cases)))
        others = ", ".join(result.other_conditions)
        say_field("Conditions", f"these differ: {others}" if others else "the same, as observed")
    say_field("New bundle", str(result.outcome.bundle))
