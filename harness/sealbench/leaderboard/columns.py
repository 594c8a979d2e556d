"""A leaderboard's columns and cells as text, the same in every format."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sealbench.base.text import count_of, p_text
from sealbench.records.leaderboard import Gap, Ranking, Row

UNKNOWN = "-"
SHOWN_GAPS = 3
RANK_KEY = "Rank: the places that a model could have, given which can be told apart."
OVERVIEW_KEY = "* The best, or too close to it to tell. Suites differ, so there is no average."


def share_text(share: float) -> str:
    return f"{share:.0%}"


def number_text(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{round(number, 4):.3g}"


def seconds_text(seconds: float) -> str:
    return f"{seconds:,.0f} s" if seconds >= 10 else f"{round(seconds, 3):.2g} s"


def memory_text(mib: float) -> str:
    return f"{mib / 1024:.1f} GiB" if mib >= 1024 else f"{mib:.0f} MiB"


@dataclass(frozen=True)
class Column:
    title: str
    meaning: str
    value: Callable[[Row], float | None]
    text: Callable[[float], str]

    def shown(self, row: Row) -> str:
        value = self.value(row)
        return UNKNOWN if value is None else self.text(value)


FALSE_ALARMS = Column(
    "False alarms",
    "share of clean cases that it called faulty",
    lambda r: r.false_alarms,
    share_text,
)
COMPLETION = Column(
    "Completed", "share of replies that could be graded", lambda r: r.completion, share_text
)
MEDIAN = Column("Median time", "median time for a case", lambda r: r.median_seconds, seconds_text)
P90 = Column(
    "p90 time", "time within which 9 of 10 cases ended", lambda r: r.p90_seconds, seconds_text
)
TOKENS = Column(
    "Tokens",
    "tokens written for a case, thinking included",
    lambda r: r.tokens_per_case,
    "{:,.0f}".format,
)
COST = Column(
    "Cost of 1,000",
    "cost of 1,000 cases, as the provider reports it",
    lambda r: r.cost_per_case and 1000 * r.cost_per_case,
    number_text,
)
MEMORY = Column("Memory", "memory that the server took", lambda r: r.memory_mib, memory_text)


def figure_columns(ranking: Ranking) -> list[Column]:
    """The columns that are known for at least one row."""
    columns = (FALSE_ALARMS, COMPLETION, MEDIAN, P90, TOKENS, COST, MEMORY)
    return [c for c in columns if any(c.value(row) is not None for row in ranking.rows)]


def category_columns(ranking: Ranking) -> list[Column]:
    def column(name: str, cases: int) -> Column:
        return Column(name, count_of(cases, "case"), lambda r: r.categories[name], share_text)

    columns = [column(name, cases) for name, cases in ranking.category_cases.items()]
    return columns if len(columns) > 1 else []


def rank_text(row: Row) -> str:
    """The ranks that a model could have."""
    assert row.rank_range
    best, worst = row.rank_range
    return str(best) if best == worst else f"{best}-{worst}"


def score_text(row: Row) -> str:
    return f"{row.earned.score:.1%}" if row.earned else UNKNOWN


def interval_text(row: Row) -> str:
    assert row.earned
    return "{:.0%}-{:.0%}".format(*row.earned.interval).replace("%-", "-")


def gap_text(gap: Gap) -> str:
    """Say how far apart two models are, and what would settle it."""
    if not gap.difference:
        return f"{gap.second} is level with {gap.first}."
    behind = f"{gap.second} is {100 * gap.difference:.1f} points behind {gap.first}"
    if gap.more_cases:
        return f"{behind}; about {gap.more_cases:,} more cases would settle it."
    return f"{behind}, which is clear (p {p_text(gap.p_value)})."


def settling_texts(ranking: Ranking) -> list[str]:
    """Describe the gaps to the first few models that cannot be told from the best."""
    unsettled = [gap for gap in ranking.gaps_to_best.values() if not gap.told_apart]
    return [*map(gap_text, unsettled[:SHOWN_GAPS])]


def facts_text(ranking: Ranking) -> str:
    floor = ranking.rows[0].floor or 0
    taken_out = " (already taken out of the score)" if floor and not ranking.floor else ""
    return f"{count_of(ranking.cases, 'case')}, floor {floor:.1%}{taken_out}"


def key_text(figures: Sequence[Column]) -> str:
    return " ".join([RANK_KEY, *(f"{column.title}: the {column.meaning}." for column in figures)])
