"""The sentence that says what a score means. What most decided the score comes first."""

from collections import Counter
from collections.abc import Sequence

from sealbench.results.case_result import CaseResult
from sealbench.results.earned import Earned
from sealbench.results.scorecard import Scorecard
from sealbench.statistics import Interval
from sealbench.suites.grade import Figure
from sealbench.suites.suite import Suite
from sealbench.text import count_of

DECIDING_SHARE = 0.1  # of the replies; the full gate lets no more path faults through
CUT_OFF_SHARE = 0.25  # by the cap, or by a filter


def headline(
    scorecard: Scorecard,
    earned: Earned | None,
    floor: float,
    figures: Sequence[Figure],
    possible: Interval | None,
) -> str:
    """`possible` is the earned score with the unanswered cases at 0 and at 1."""
    results, suite = scorecard.results, scorecard.cases.suite
    lost = [result for result in results if result.path_fault]
    cut = [result for result in results if result.kind == "truncated"]
    if len(lost) > DECIDING_SHARE * len(results):
        return f"{_lost(lost, results)}, so this score measures the path more than the model."
    if len(cut) >= CUT_OFF_SHARE * len(results):
        return _cut(cut, scorecard)
    if (blocked := sum(r.kind == "blocked" for r in results)) >= CUT_OFF_SHARE * len(results):
        prompts = count_of(len(results), "prompt")
        return f"The provider's filter blocked {blocked} of {prompts}, so it decided this score."
    if possible:
        missing = f"{scorecard.unanswered} of {count_of(len(results), 'question')}"
        low, high = possible
        return f"{missing} went unanswered, so the score lies between {low:.1%} and {high:.1%}."
    if earned and not suite.discounts_controls:
        sentence = _beside_floor(earned, floor, suite, figures)
    else:
        sentence = _beyond_controls(
            earned, len({r.slot.case for r in results if r.kind == "clean"})
        )
    return f"{sentence} {_lost(lost, results)}." if lost else sentence


def _lost(lost: Sequence[CaseResult], results: Sequence[CaseResult]) -> str:
    classes = Counter(result.fault.failure for result in lost if result.fault)
    each = ", ".join(f"{number} {failure}" for failure, number in classes.most_common())
    return f"{len(lost)} of {count_of(len(results), 'answer')} never reached the scorer ({each})"


def _cut(cut: Sequence[CaseResult], scorecard: Scorecard) -> str:
    server = scorecard.server
    cap = f"The output cap of {server.cap} tokens" if server.cap else "The output cap"
    how = "output_cap in the profile, or with --max-tokens" if server.managed else "--max-tokens"
    replies = count_of(len(scorecard.results), "reply", "replies")
    return f"{cap} cut {len(cut)} of {replies}, so the cap decided this score. Raise it with {how}."


def _beside_floor(earned: Earned, floor: float, suite: Suite, figures: Sequence[Figure]) -> str:
    """For the suites that leave no case out."""
    low, high = earned.interval
    result = f"{earned.score:.0%} ({suite.measure}) on {count_of(earned.of, 'case')}"
    if floor >= 1:
        idle = next((f.value for f in figures if f.name == "no attempt"), None)
        sentence = f"A constant answer is perfect here, so {result} shows no skill by itself."
        sentence += f" {idle:.0f} of the replies made no attempt." if idle else ""
        return f"{sentence} {suite.caveat}".strip()
    sentence = f"The model earned {result}; on cases like these, expect {low:.0%} to {high:.0%}."
    control = "a program with no model" if suite.floor_by_category else "a constant answer"
    if earned.score <= floor:
        return f"{sentence} That is no better than {control}, at {floor:.0%}."
    if low <= floor:
        return f"{sentence} That does not rule out {control}, at {floor:.0%}."
    return sentence


def _beyond_controls(earned: Earned | None, clean_cases: int) -> str:
    if earned is None:
        return "These cases say nothing about a model: each fails to build, or falls to a control."
    cases = f"{count_of(earned.of, 'case')} that no control answer solves"
    if not earned.solved:
        return f"No better than a constant answer: the model earned none of the {cases}."
    if clean_cases == 1:
        return "The model solved its one answered case, which cannot rule out a constant answer."
    low, high = earned.interval
    return (
        f"The model earned {round(earned.solved, 1):g} of the {cases}; "
        f"on cases like these, expect {low:.0%} to {high:.0%}."
    )
