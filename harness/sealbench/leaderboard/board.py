"""Builds a leaderboard from named results."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from sealbench.base.errors import CheckFailed
from sealbench.base.storage import Record, plain
from sealbench.base.text import count_of
from sealbench.bundle.comparability import Side, refusals_between, side_of
from sealbench.leaderboard.columns import UNKNOWN, score_text
from sealbench.leaderboard.grid import Grid
from sealbench.leaderboard.ranking import rank
from sealbench.leaderboard.verdict import overall_verdict
from sealbench.records.leaderboard import Ranking, Row
from sealbench.scoring.evaluation import Evaluation

NOTHING_SHARED = "No case counts both for these and for all the others."


@dataclass(frozen=True)
class Entry:
    """One model's result on one suite, under a name that no other model of the suite has."""

    model: str
    suite: str
    status: str
    result: Evaluation | None = None  # None: it was blocked, or never asked
    reason: str | None = None  # why there is no result
    bundle_id: str | None = None
    path: Path | None = None  # by which a command would name it


@dataclass(frozen=True)
class Cell:
    """One model's standing on one suite, in a word or two."""

    text: str
    top: bool = False

    @classmethod
    def of(cls, row: Row, top: bool) -> "Cell":
        if row.earned is None:
            return cls("no score" if row.status == "complete" else row.status)
        return cls(f"{'* ' * top}{'(apart) ' * bool(row.reason)}{score_text(row)}", top)


@dataclass(frozen=True)
class Leaderboard:
    """The rankings of each suite, and the results that have no score."""

    rankings: list[Ranking]
    unscored: list[Row]
    grids: list[Grid]  # one for each ranking
    notes: Sequence[str] = ()  # on the whole, such as who a study's finalists are

    @property
    def rows(self) -> list[Row]:
        """Suite by suite and best first, with the unscored last."""
        return [*(row for ranking in self.rankings for row in ranking.rows), *self.unscored]

    @property
    def suites(self) -> list[str]:
        return list(dict.fromkeys(row.suite for row in self.rows))

    @property
    def headline(self) -> str:
        main = [ranking for ranking in self.rankings if not ranking.apart]
        if not main:
            return "No model has a score."
        return main[0].verdict if len(self.suites) == 1 else overall_verdict(main)

    @property
    def overview(self) -> dict[str, list[Cell]]:
        """For each model, how it did on each of `suites`."""
        top = {(row.suite, row.model) for ranking in self.rankings for row in ranking.recommended}
        cells = {(r.suite, r.model): Cell.of(r, (r.suite, r.model) in top) for r in self.rows}
        suites, models = self.suites, dict.fromkeys(model for _, model in cells)
        return {model: [cells.get((s, model), Cell(UNKNOWN)) for s in suites] for model in models}

    def as_json(self) -> Record:
        found = {"leaderboard": self.rows, "rankings": self.rankings, "notes": self.notes}
        return {"verdict": self.headline, **plain(found)}


def build_leaderboard(entries: Iterable[Entry], shared_only: bool = False) -> Leaderboard:
    """Rank the entries of each suite, in time linear in their replies.

    With `shared_only`, results on different cases are ranked together, on those that all have.
    """
    by_suite: dict[str, list[Side]] = defaultdict(list)
    board = Leaderboard([], [], [])
    for entry in entries:
        found = _side_or_reason(entry)
        if isinstance(found, Side):
            by_suite[entry.suite].append(found)
        else:
            named = {name: getattr(entry, name) for name in ("suite", "model", "status")}
            board.unscored.append(Row(**named, reason=found, bundle_id=entry.bundle_id))
    for suite, sides in by_suite.items():
        for group, apart in _comparable_groups(sides, shared_only):
            ranking, grid = rank(suite, group, apart)
            if not apart and (others := len(sides) - len(group)):
                left_out = f" This leaves out {count_of(others, 'result')} that cannot be compared."
                ranking = ranking.but(verdict=ranking.verdict + left_out)
            board.rankings.append(ranking)
            board.grids.append(grid)
    return board


def _side_or_reason(entry: Entry) -> Side | str | None:
    if entry.result is None:
        return entry.reason
    path = entry.path or Path(entry.model)
    try:
        side = side_of(entry.model, path, entry.bundle_id or "", entry.result)
    except CheckFailed as error:
        return entry.reason or str(error)
    return side if side.result.summary.earned else entry.reason or side.result.summary.verdict


def _comparable_groups(
    sides: Sequence[Side], shared_only: bool
) -> Iterator[tuple[list[Side], str | None]]:
    """Split one suite's results. The largest group is first; each other says why it is apart."""

    def objection(group: list[Side], side: Side) -> str | None:
        if refusals := refusals_between(group[0], side, shared_only):
            return " ".join(refusals)
        if not any(all(key in each.credit for each in group) for key in side.credit):
            return NOTHING_SHARED
        return None

    groups: list[list[Side]] = []
    # Sorted, so that the order of the arguments does not decide the groups.
    for side in sorted(sides, key=lambda each: (-len(each.cases), each.name)):
        if group := next((each for each in groups if not objection(each, side)), None):
            group.append(side)
        else:
            groups.append([side])
    main, *rest = sorted(
        groups, key=lambda each: (-len(each), each[0].result.summary.methodology != "pristine")
    )
    yield main, None
    for group in rest:
        yield group, objection(main, group[0]) or NOTHING_SHARED
