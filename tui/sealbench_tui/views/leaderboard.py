"""A leaderboard, for a person to read in a terminal."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rich.text import Text

from sealbench.base.text import count_of, printable
from sealbench.leaderboard import columns
from sealbench.leaderboard.board import Leaderboard
from sealbench.records.leaderboard import Ranking, Row
from sealbench_tui.output import PASSED, QUIET, WARNING, Line, console, field, line, prose, show

NAME_WIDTH = 28
SHOWN_GAPS = 4


@dataclass(frozen=True)
class TextColumn:
    """A heading of up to two lines and a cell for each row, all of one width."""

    cells: list[Text]

    @classmethod
    def of(cls, title: str, cells: Sequence[str], left: bool = False) -> "TextColumn":
        above, _, below = title.rpartition(" ")
        texts = [line(printable(text, keep="")) for text in (above, below, *cells)]
        width = min(max(text.cell_len for text in texts), NAME_WIDTH)
        for text in texts:
            text.truncate(width, overflow="ellipsis")
            text.align("left" if left else "right", width)
        return cls(texts)

    @property
    def width(self) -> int:
        return self.cells[0].cell_len + 2


def name_column(rows: Sequence[Row]) -> TextColumn:
    return TextColumn.of("Model", [_shortened(row.model) for row in rows], left=True)


def score_columns(ranking: Ranking) -> list[TextColumn]:
    rows = ranking.rows
    return [
        TextColumn.of("Rank", [*map(columns.rank_text, rows)], left=True),
        name_column(rows),
        TextColumn.of("Score", [*map(columns.score_text, rows)]),
        TextColumn.of("95% interval", [*map(columns.interval_text, rows)]),
    ]


def text_columns(ranking: Ranking, chosen: Sequence[columns.Column]) -> list[TextColumn]:
    return [TextColumn.of(each.title, [*map(each.shown, ranking.rows)]) for each in chosen]


def _shortened(name: str) -> str:
    """Cut out the middle, since the names of a model's variants differ at the end."""
    half = NAME_WIDTH // 2
    return name if len(name) <= NAME_WIDTH else f"{name[: half - 1]}…{name[-half:]}"


def show_leaderboard(board: Leaderboard) -> None:
    show(leaderboard_lines(board, console().width))


def leaderboard_lines(board: Leaderboard, width: int = 80) -> Iterator[Line]:
    """Each suite's answer and table. Columns that do not fit in `width` go on in another table."""
    for suite in board.suites:
        for ranking in (each for each in board.rankings if each.suite == suite):
            yield from heading_lines(ranking)
            yield from _tables(ranking, width)
            yield from note_lines(ranking)
            yield prose()
        if unscored := [row for row in board.unscored if row.suite == suite]:
            yield from unscored_lines(unscored)
            yield prose()


def heading_lines(ranking: Ranking) -> Iterator[Line]:
    facts = f"{count_of(ranking.cases, 'case')}, {columns.floor_text(ranking)}"
    yield prose((ranking.suite, "bold"), (f"  {facts}", QUIET))
    if ranking.apart:
        yield prose(("Ranked apart: ", WARNING), ranking.apart)
    else:
        yield prose((printable(ranking.verdict, keep=""), "bold"))


def note_lines(ranking: Ranking) -> Iterator[Line]:
    unsettled = [gap for gap in ranking.gaps_to_best.values() if not gap.told_apart]
    for gap in unsettled[:SHOWN_GAPS]:
        yield prose(columns.settling_text(gap))
    if any(row.tied_with for row in ranking.rows):
        pairs = count_of(len(ranking.pairs), "pair")
        yield prose((f"Rank: the places that it could have, after testing {pairs}.", QUIET))
    for note in (*ranking.notes, *(caution for row in ranking.rows for caution in row.cautions)):
        yield prose(("note ", WARNING), note)


def unscored_lines(rows: Sequence[Row]) -> Iterator[Line]:
    for row in rows:
        reason = f": {row.reason}" if row.reason else ""
        yield field("No score", (row.model, "bold"), f" on {row.suite}, {row.status}{reason}")


def _tables(ranking: Ranking, width: int) -> Iterator[Line]:
    tables = [score_columns(ranking)]
    rest = [*columns.figure_columns(ranking), *columns.category_columns(ranking)]
    for column in text_columns(ranking, rest):
        if sum(each.width for each in tables[-1]) + column.width - 2 > width:
            tables.append([name_column(ranking.rows)])
        tables[-1].append(column)
    top = {row.model for row in ranking.top if not ranking.apart}
    styles = [QUIET, QUIET, *(PASSED if row.model in top else "" for row in ranking.rows)]
    for table in tables:
        yield prose()
        for style, *cells in zip(styles, *(column.cells for column in table), strict=True):
            if (text := Text("  ", style).join(cells)).plain.strip():
                text.rstrip()
                yield Line("", text)
    yield prose()
