"""Audits, comparisons and crosschecks, for a person to read."""

from collections.abc import Iterator, Mapping, Sequence

from sealbench.bundle.crosscheck import Crosscheck
from sealbench.records.comparison import Comparison
from sealbench.scoring.grading import Audit
from sealbench.suites.cases import Cases
from sealbench_tui.output import (
    FAILED,
    PASSED,
    QUIET,
    WARNING,
    Line,
    field,
    prose,
)
from sealbench_tui.views.summary import earned_text, floor_text

SHOWN_NUMBERS = 40


def _numbers(numbers: Sequence[int | str]) -> str:
    more = f" and {len(numbers) - SHOWN_NUMBERS} more" if len(numbers) > SHOWN_NUMBERS else ""
    return (", ".join(map(str, numbers[:SHOWN_NUMBERS])) or "none") + more


def audit_lines(audit: Audit, cases: Cases) -> Iterator[Line]:
    source, suite = cases.source, cases.suite
    title = f"{audit.telling} of {audit.cases} cases can tell a model from a constant answer."
    if not suite.discounts_controls:
        title = f"On these {audit.cases} cases, a control gets {audit.floor:.1%}. "
        title += suite.caveat if audit.floor >= 1 else ""
    yield prose((title.strip(), "bold"))
    yield field("Suite", f"{source.suite}: {source.whose}")
    yield field("Floor", floor_text(audit.floor, audit.floor_control))
    for category, floor in audit.category_floors.items():
        yield field(" ", f"{floor:.1%}", (f"  {category}", QUIET))
    unscorable = _numbers([cases.name(n) or n for n in audit.unbuildable])
    why_not = "do not build" if suite.discounts_controls else "cannot be scored"
    yield field(
        "Ceiling",
        f"{audit.ceiling:.1%}; records that {why_not}: {unscorable}",
    )
    if suite.discounts_controls:
        given_away = _numbers([cases.name(n) or n for n in audit.solved_by_a_control])
        yield field("Given away", f"records that a control solves: {given_away}")
    for name, mean in audit.controls.items():
        yield field("Control", f"{mean:6.1%}  {name}")


def comparisons_lines(by_suite: Mapping[str, Comparison]) -> Iterator[Line]:
    for suite, comparison in by_suite.items():
        yield from [prose(), field("Suite", (suite, "bold"))] if suite else []
        yield from _comparison_lines(comparison)


def regression_lines(by_suite: Mapping[str, Comparison]) -> Iterator[Line]:
    styles = {"none": PASSED, "real": FAILED, "path_faults": WARNING}
    for suite, comparison in by_suite.items():
        for pair in comparison.pairs:
            yield prose(suite and f"{suite}: ", (pair.regression_text, styles[pair.regression]))


def _comparison_lines(comparison: Comparison) -> Iterator[Line]:
    for pair in comparison.pairs:
        low, high = (f"{100 * bound:+.1f}" for bound in pair.interval)
        yield prose((pair.verdict, "bold"))
        yield field(
            "Difference",
            f"{100 * pair.difference:+.1f} points earned; 95% interval {low} to {high}",
        )
        yield field(
            f"{pair.first} won", _numbers([f.shown for f in pair.flipped if f.first > f.second])
        )
        yield field(
            f"{pair.second} won", _numbers([f.shown for f in pair.flipped if f.first < f.second])
        )
        for number, category in enumerate(pair.categories):
            yield field(" " if number else "By category", f"{category.name}: {category.shown}")
        yield prose()
    for entrant in comparison.bundles:
        yield field(
            entrant.name, (entrant.model, "bold"), f" ({entrant.path}, {entrant.methodology})"
        )
        yield field("  Score" if entrant.floor >= 1 else "  Earned", earned_text(entrant.earned))
        label = "  Upstream" if comparison.scoring.startswith("Upstream") else "  Graded"
        yield field(label, f"{entrant.mean:.1%}, over a floor of {entrant.floor:.1%}")
        if repeats := entrant.repeats:
            scores = ", ".join(f"{score:.1%}" for score in repeats.scores)
            yield field("  Epochs", f"{scores}; cases that changed: {repeats.cases_changed}")
    yield prose()
    for name, values in comparison.figures.items():
        yield prose((f"{name}  ", QUIET), "  |  ".join(values))
    yield prose(
        ("Conditions that differ" + (":" if comparison.conditions else ": none observed"), "bold")
    )
    for name, values in comparison.conditions.items():
        yield prose((f"  {name}  ", QUIET), "  |  ".join(values))
    for note in comparison.notes:
        yield prose(("note ", WARNING), note)
    for claim in comparison.unchecked:
        yield field("Unchecked", f"of each bundle, it is the sealer's word {claim}")


def crosscheck_lines(result: Crosscheck) -> Iterator[Line]:
    upstream = f"Upstream at {result.commit[:12]}"
    scored = result.checked - len(result.forced_zeros)
    if result.disagreements:
        yield prose(
            (
                f"{upstream} disagrees on {len(result.disagreements)} of {result.checked} replies.",
                FAILED,
            )
        )
    else:
        yield prose(
            (
                f"{upstream} agrees on all {scored} replies that it can score.",
                PASSED,
            )
        )
    for found in (*result.disagreements, *result.forced_zeros):
        theirs = "no score" if found.upstream is None else found.upstream
        yield prose(
            f"  case {found.case}: sealed {found.bundle}, upstream {theirs} ({found.detail})"
        )
    if result.method != "pristine":
        yield prose(
            ("note ", WARNING),
            f"The bundle was scored by the {result.method} method, which upstream lacks.",
        )
