"""The sentence that says what a score means. What most decided the score comes first."""

from collections import Counter
from collections.abc import Sequence

from sealbench.base.statistics import Interval
from sealbench.base.text import count_of
from sealbench.records.sample import Sample
from sealbench.records.summary import Earned
from sealbench.scoring.scored_run import ScoredRun
from sealbench.suites.grade import Figure
from sealbench.suites.suite import Suite

DECIDING_SHARE = 0.1  # of the replies; the full gate lets no more path faults through
CUT_OFF_SHARE = 0.25  # by the cap, or by a filter


def headline(
    run: ScoredRun,
    earned: Earned | None,
    floor: float,
    figures: Sequence[Figure],
    possible: Interval | None,
) -> str:
    """`possible` is the earned score with the unanswered cases at 0 and at 1."""
    samples, suite = run.samples, run.cases.suite
    lost = [sample for sample in samples if sample.path_fault]
    cut = [sample for sample in samples if sample.kind == "truncated"]
    if len(lost) > DECIDING_SHARE * len(samples):
        return f"{_lost(lost, samples)}, so this score measures the path more than the model."
    if len(cut) >= CUT_OFF_SHARE * len(samples):
        return _cut(cut, run)
    if (blocked := sum(s.kind == "blocked" for s in samples)) >= CUT_OFF_SHARE * len(samples):
        prompts = count_of(len(samples), "prompt")
        return f"The provider's filter blocked {blocked} of {prompts}, so it decided this score."
    if possible:
        missing = f"{run.unanswered} of {count_of(len(samples), 'question')}"
        low, high = possible
        return f"{missing} went unanswered, so the score lies between {low:.1%} and {high:.1%}."
    if earned and not suite.discounts_controls:
        sentence = _beside_floor(earned, floor, suite, figures)
    else:
        sentence = _beyond_controls(earned, len({s.id.case for s in samples if s.kind == "clean"}))
    return f"{sentence} {_lost(lost, samples)}." if lost else sentence


def _lost(lost: Sequence[Sample], samples: Sequence[Sample]) -> str:
    classes = Counter(sample.fault.failure for sample in lost if sample.fault)
    each = ", ".join(f"{number} {failure}" for failure, number in classes.most_common())
    return f"{len(lost)} of {count_of(len(samples), 'answer')} never reached the scorer ({each})"


def _cut(cut: Sequence[Sample], run: ScoredRun) -> str:
    server = run.server
    cap = f"The output cap of {server.cap} tokens" if server.cap else "The output cap"
    how = "output_cap in the profile, or with --max-tokens" if server.managed else "--max-tokens"
    replies = count_of(len(run.samples), "reply", "replies")
    return f"{cap} cut {len(cut)} of {replies}, so the cap decided this score. Raise it with {how}."


def _beside_floor(earned: Earned, floor: float, suite: Suite, figures: Sequence[Figure]) -> str:
    """For the suites that leave no case out."""
    low, high = earned.interval
    sample = f"{earned.score:.0%} ({suite.measure}) on {count_of(earned.of, 'case')}"
    if floor >= 1:
        idle = next((f.value for f in figures if f.name == "no attempt"), None)
        sentence = f"A constant answer is perfect here, so {sample} shows no skill by itself."
        sentence += f" {idle:.0f} of the replies made no attempt." if idle else ""
        return f"{sentence} {suite.caveat}".strip()
    sentence = f"The model earned {sample}; on cases like these, expect {low:.0%} to {high:.0%}."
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
