"""The sentences that answer "which should I use?" for one ranking."""

from collections.abc import Iterator, Sequence

from sealbench.base.text import count_of
from sealbench.leaderboard.columns import COST, MEDIAN, MEMORY
from sealbench.records.leaderboard import Ranking, Row

NAMED = 3  # rivals; more are counted
CLEAR_EDGE = 0.8  # a model is called cheaper or faster if it takes at most this share


def verdict_of(ranking: Ranking, times_compare: bool) -> str:
    best, *rivals = ranking.top
    assert best.earned
    score, cases = f"{best.earned.score:.1%}", count_of(ranking.cases, "case")
    if ranking.floor >= 1:
        return (
            f"A constant answer is perfect on {ranking.suite}, so do not choose by it alone. "
            f"The highest score is {score}, by {best.model}."
        )
    if len(ranking.rows) == 1:
        return f"{best.model} earned {score} on {cases}, with no other result to set against it."
    if not best.earned.score:
        return f"No model earned anything on these {cases}."
    if not ranking.shows_skill:
        return (
            f"No model is clearly above the floor of {ranking.floor:.1%} on these {cases}. "
            f"The highest score is {score}, by {best.model}."
        )
    if not rivals:
        second = ranking.pairs[0]
        return (
            f"Use {best.model}: it earned {score}, clearly more than any other. "
            f"{second.second} is next, {100 * second.difference:.1f} points behind."
        )
    lead = "leads with" if rivals[0].rank != best.rank else "shares the lead at"
    others = _listed([row.model for row in rivals], "or")
    tie = f"{best.model} {lead} {score}, but {cases} cannot tell it from {others}."
    edges = "; ".join(_edges(ranking.top, times_compare))
    return f"{tie} Of these, {edges}." if edges else tie


def overall_verdict(rankings: Sequence[Ranking]) -> str:
    """Name the models that are best, or cannot be told from the best, wherever one is named."""
    tops = [[row.model for row in each.recommended] for each in rankings if each.recommended]
    if not tops:
        return "None of these suites singles out a model."
    where = "every suite" if len(tops) == len(rankings) else "every suite that singles any out"
    everywhere = [model for model in tops[0] if all(model in top for top in tops)]
    if not everywhere:
        return f"No model is at the top of {where}, so choose by the suite that is like your work."
    verb = "is" if len(everywhere) == 1 else "are"
    return f"{_listed(everywhere, 'and')} {verb} at the top of {where}."


def _listed(names: Sequence[str], word: str) -> str:
    if len(names) > NAMED:
        names = [*names[: NAMED - 1], f"{len(names) - NAMED + 1} others"]
    return f" {word} ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _edges(top: Sequence[Row], times_compare: bool) -> Iterator[str]:
    """Say what else sets apart models whose scores do not."""
    claims = [(MEDIAN, "is the fastest ({} a case)")] if times_compare else []
    claims += [
        (COST, "costs the least ({} per 1,000 cases)"),
        (MEMORY, "needs the least memory ({})"),
    ]
    by_model: dict[str, list[str]] = {}
    for column, claim in claims:
        known = [(value, row) for row in top if (value := column.value(row)) is not None]
        if len(known) == len(top):
            least, row = min(known, key=lambda each: each[0])
            if least < CLEAR_EDGE * max(value for value, _ in known):
                by_model.setdefault(row.model, []).append(claim.format(column.shown(row)))
    return (f"{model} {' and '.join(said)}" for model, said in by_model.items())
