"""What reproduce found, for a person to read."""

from collections.abc import Iterable, Iterator

from sealbench.base.text import count_of
from sealbench.bundle.reproduce import Reproduction
from sealbench.run.regenerate import Regeneration
from sealbench_tui.output import (
    FAILED,
    PASSED,
    WARNING,
    Line,
    field,
    prose,
)
from sealbench_tui.views.summary import result_lines, summary_lines

SHOWN_DIFFERENCES = 40
TITLES = {
    "reproduced": ("Reproduced: the scores follow from the replies.", PASSED),
    "failed": ("Not reproduced: the bundle's claims are wrong.", FAILED),
    "inconclusive": ("Inconclusive: this machine cannot confirm the bundle's scores.", WARNING),
}


def reproduction_lines(result: Reproduction) -> Iterator[Line]:
    yield prose(TITLES[result.status])
    if result.verdicts.differing:
        yield prose((f"{result.verdicts}.", "bold"))
    for difference in result.differences[:SHOWN_DIFFERENCES]:
        yield prose(f"  {difference}")
    if len(result.differences) > SHOWN_DIFFERENCES:
        yield prose(f"  and {len(result.differences) - SHOWN_DIFFERENCES} more, which --json lists")
    for condition in result.other_conditions:
        yield field("Verifier", condition)
    for claim in result.unchecked:
        yield field("Unchecked", f"it is the sealer's word {claim}")
    done = f"{count_of(result.rescored, 'reply', 'replies')}, with these results"
    yield field(
        "Re-scored", done if result.rescored else "nothing; the bundle claims these results"
    )
    yield from summary_lines(result.result.summary)
    yield field("ID", result.bundle_id)


def suites_lines(results: Iterable[Reproduction]) -> Iterator[Line]:
    for result in results:
        yield from reproduction_lines(result)
        yield prose()


def regeneration_lines(result: Regeneration) -> Iterator[Line]:
    if result.outcome.bundle is None:
        yield from result_lines(result.outcome)
        return
    yield prose()
    style = WARNING if result.differing_cases else PASSED
    yield prose(
        (f"Asked again: {result.identical} of {result.compared} replies are identical.", style)
    )
    if result.differing_cases:
        yield field("Differing", "cases " + ", ".join(map(str, result.differing_cases)))
        others = ", ".join(result.other_conditions)
        yield field("Conditions", f"these differ: {others}" if others else "the same, as observed")
        yield prose("Only a run with --concurrency 1 repeats exactly. --replay checks any.")
    yield field("New bundle", str(result.outcome.bundle))
