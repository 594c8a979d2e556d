"""Places a ranking's scores on plots, in per cent of each plot's width and height."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sealbench.leaderboard.columns import COST, MEDIAN, MEMORY, Column, seconds_text, share_text
from sealbench.records.leaderboard import Ranking

MARGIN = 6  # keeps the outermost marks inside the plot
SMALLEST = 1e-6
LOGARITHMIC_FROM = 20  # times between the least and the most


@dataclass(frozen=True)
class Scale:
    least: float
    most: float
    logarithmic: bool = False

    @classmethod
    def holding(cls, values: Sequence[float]) -> "Scale":
        least, most = min(values), max(values)
        if least >= SMALLEST and most >= LOGARITHMIC_FROM * least:
            return cls(least, most, logarithmic=True)
        return cls(0, most if most >= SMALLEST else 1)

    def place(self, value: float) -> float:
        value = min(max(value, self.least), self.most)
        if self.logarithmic:
            share = math.log(value / self.least) / math.log(self.most / self.least)
        else:
            share = (value - self.least) / (self.most - self.least)
        return round(MARGIN + (100 - 2 * MARGIN) * share, 2)

    @property
    def ticks(self) -> list[float]:
        """At most six round values."""
        powers = range(math.floor(math.log10(self.most)) - 9, math.ceil(math.log10(self.most)) + 1)
        if self.logarithmic:
            found = [m * 10.0**power for power in powers for m in (1, 3)]
            found = [value for value in found if self.least <= value <= self.most]
            return found[:: len(found) // 7 + 1]
        steps = (m * 10.0**power for power in powers for m in (1, 2, 5))
        step = next(each for each in steps if 5 * each >= self.most - self.least - 1e-9)
        first, last = math.ceil(self.least / step - 1e-9), math.floor(self.most / step + 1e-9)
        return [number * step for number in range(first, last + 1)]


@dataclass(frozen=True)
class Mark:
    """One model on a plot. `top` and `bottom` are the ends of its interval."""

    number: int  # its place in the table, from 1
    model: str
    detail: str
    x: float
    y: float
    top: float = 0
    bottom: float = 0
    steps: Sequence[tuple[float, float]] = ()  # of a curve through the mark

    @property
    def path(self) -> str:
        """Its curve, or else its interval, as an SVG path."""
        if not self.steps:
            return f"M{self.x} {self.top}V{self.bottom}"
        return "M{} {}".format(*self.steps[0]) + "".join(f"H{x}V{y}" for x, y in self.steps)


@dataclass(frozen=True)
class Plot:
    title: str
    caption: str
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    marks: list[Mark]


def plots_of(ranking: Ranking) -> Iterator[Plot]:
    """Plot the score against each cost that is known for two models, and under a deadline."""
    for title, column in (("time", MEDIAN), ("cost", COST), ("memory", MEMORY)):
        if sum(column.value(row) is not None for row in ranking.rows) > 1:
            yield _against(ranking, title, column)
    if any(row.deadline_curve for row in ranking.rows):
        yield _deadlines(ranking)


def _against(ranking: Ranking, title: str, column: Column) -> Plot:
    known = [
        (number, row, row.earned, value)
        for number, row in enumerate(ranking.rows, start=1)
        if row.earned and (value := column.value(row)) is not None
    ]
    bounds = [bound for _, _, earned, _ in known for bound in earned.interval]
    x = Scale.holding([value for *_, value in known])
    y = Scale(math.floor(10 * min(bounds)) / 10, math.ceil(10 * max(bounds)) / 10)
    marks = [
        Mark(
            number,
            row.model,
            f"{earned.score:.1%}, {column.shown(row)}",
            x.place(value),
            100 - y.place(earned.score),
            top=100 - y.place(earned.interval[1]),
            bottom=100 - y.place(earned.interval[0]),
        )
        for number, row, earned, value in known
    ]
    caption = f"The {column.meaning}{_scale_note(x)}. Up and to the left is better."
    ticks = [(x.place(tick), column.text(tick)) for tick in x.ticks]
    return Plot(f"Score against {title}", caption, ticks, _share_ticks(y), marks)


def _deadlines(ranking: Ranking) -> Plot:
    curves = {n: row for n, row in enumerate(ranking.rows, start=1) if row.deadline_curve}
    x = Scale.holding([seconds for row in curves.values() for seconds, _ in row.deadline_curve])
    y = Scale(0, math.ceil(10 * max(row.deadline_curve[-1][1] for row in curves.values())) / 10)
    marks = []
    for number, row in curves.items():
        points = [(x.place(at), round(100 - y.place(score), 2)) for at, score in row.deadline_curve]
        steps = [(MARGIN, 100 - MARGIN), *points, (100 - MARGIN, points[-1][1])]
        detail = f"all of its score within {seconds_text(row.deadline_curve[-1][0])}"
        marks.append(Mark(number, row.model, detail, *points[-1], steps=steps))
    caption = f"The time allowed for a case{_scale_note(x)}. Slower cases count 0."
    ticks = [(x.place(tick), seconds_text(tick)) for tick in x.ticks]
    return Plot("Score under a deadline", caption, ticks, _share_ticks(y), marks)


def _share_ticks(scale: Scale) -> list[tuple[float, str]]:
    return [(100 - scale.place(tick), share_text(tick)) for tick in scale.ticks]


def _scale_note(scale: Scale) -> str:
    return ", on a logarithmic scale" if scale.logarithmic else ""
