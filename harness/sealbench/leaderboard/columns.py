"""A leaderboard's columns and cells as text, the same in every format."""

from collections.abc import Callable
from dataclasses import dataclass

from sealbench.records.leaderboard import Gap, Ranking, Row

UNKNOWN = "-"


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
    "False alarms", "clean cases that it called faulty", lambda r: r.false_alarms, share_text
)
COMPLETION = Column("Completed", "replies that could be graded", lambda r: r.completion, share_text)
MEDIAN = Column("Median", "median time for a case", lambda r: r.median_seconds, seconds_text)
P90 = Column("p90", "time within which 9 of 10 cases ended", lambda r: r.p90_seconds, seconds_text)
TOKENS = Column(
    "Tokens", "tokens written for a case", lambda r: r.tokens_per_case, "{:,.0f}".format
)
COST = Column(
    "Cost",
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
        return Column(name, f"earned on {cases} cases", lambda r: r.categories[name], share_text)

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


def settling_text(gap: Gap) -> str:
    """Say how far apart two models are that cannot be told apart, and what would settle it."""
    if gap.more_cases is None:
        return f"{gap.second} is level with {gap.first}."
    return (
        f"{gap.second} is {100 * gap.difference:.1f} points behind {gap.first}; "
        f"about {gap.more_cases:,} more cases would settle it."
    )


def floor_text(ranking: Ranking) -> str:
    floor = ranking.rows[0].floor or 0
    taken_out = ", already taken out of the score" if floor and not ranking.floor else ""
    return f"floor {floor:.1%}{taken_out}"
