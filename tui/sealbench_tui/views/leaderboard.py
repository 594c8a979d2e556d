"""A leaderboard, for a person to read in a terminal."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain, repeat

from rich.cells import cell_len

from sealbench.base.text import printable
from sealbench.leaderboard import columns
from sealbench.leaderboard.board import Leaderboard
from sealbench.records.leaderboard import Ranking, Row
from sealbench_tui.output import PASSED, QUIET, WARNING, Line, console, field, prose, show

WIDEST_CELL = 28
GAP = "  "


@dataclass(frozen=True)
class TextColumn:
    """A heading of two lines and a cell for each row, all of one width."""

    cells: list[str]
    width: int

    @classmethod
    def of(cls, title: str, cells: Iterable[str], left: bool = False) -> "TextColumn":
        words = title.split(" ")
        splits = ((" ".join(words[:n]), " ".join(words[n:])) for n in range(min(len(words), 9)))
        above, below = min(splits, key=lambda lines: max(map(len, lines)))
        texts = [shortened(text) for text in (above, below, *cells)]
        width = max(map(cell_len, texts))
        padded = ((text, " " * (width - cell_len(text))) for text in texts)
        return cls([text + gap if left else gap + text for text, gap in padded], width)


def shortened(text: str, most: int = WIDEST_CELL) -> str:
    """Cut out the middle, since the names of a model's variants differ at the end."""
    text = printable(text, keep="")
    return text if len(text) <= most else f"{text[: (most - 1) // 2]}…{text[-(most // 2) :]}"


def fitting(first: TextColumn, others: Sequence[TextColumn], width: int) -> int:
    """Count the columns that fit beside the first. One is always taken."""
    ends = accumulate((len(GAP) + each.width for each in others), initial=first.width)
    return max(sum(end <= width for end in ends) - 1, 1)


def _names(models: Iterable[str]) -> TextColumn:
    return TextColumn.of("Model", models, left=True)


def ranking_columns(ranking: Ranking) -> list[TextColumn]:
    rows = ranking.rows
    rest = [*columns.figure_columns(ranking), *columns.category_columns(ranking)]
    return [
        _names(ranking.models),
        TextColumn.of("Rank", [*map(columns.rank_text, rows)]),
        TextColumn.of("Score", [*map(columns.score_text, rows)]),
        TextColumn.of("95% interval", [*map(columns.interval_text, rows)]),
        *(TextColumn.of(each.title, [*map(each.shown, rows)]) for each in rest),
    ]


def overview_columns(board: Leaderboard) -> list[TextColumn]:
    overview = board.overview
    by_suite = zip(board.suites, *overview.values(), strict=True)
    scores = (TextColumn.of(suite, [cell.text for cell in cells]) for suite, *cells in by_suite)
    return [_names(overview), *scores]


def show_leaderboard(board: Leaderboard) -> None:
    show(leaderboard_lines(board, console().width))


def leaderboard_lines(board: Leaderboard, width: int = 80) -> Iterator[Line]:
    """Each suite's answer and table, after an overview if there are several."""
    if len(board.suites) > 1:
        yield prose((printable(board.headline, keep=""), "bold"))
        yield from table_lines(overview_columns(board), width)
        yield from (prose((columns.OVERVIEW_KEY, QUIET)), prose())
    for suite in board.suites:
        for ranking in (each for each in board.rankings if each.suite == suite):
            yield from heading_lines(ranking)
            yield from table_lines(ranking_columns(ranking), width, _styles(ranking))
            yield from note_lines(ranking)
            yield prose()
        if unscored := [row for row in board.unscored if row.suite == suite]:
            yield from unscored_lines(unscored)
            yield prose()
    yield from map(prose, board.notes)


def heading_lines(ranking: Ranking) -> Iterator[Line]:
    yield prose((ranking.suite, "bold"), (f"  {columns.facts_text(ranking)}", QUIET))
    if ranking.apart:
        yield prose(("Ranked apart: ", WARNING), ranking.apart)
    else:
        yield prose((printable(ranking.verdict, keep=""), "bold"))


def note_lines(ranking: Ranking) -> Iterator[Line]:
    yield from map(prose, columns.settling_texts(ranking))
    if any(row.tied_with for row in ranking.rows):
        yield prose((columns.RANK_KEY, QUIET))
    for note in (*ranking.notes, *ranking.cautions):
        yield prose(("note ", WARNING), note)


def unscored_lines(rows: Sequence[Row]) -> Iterator[Line]:
    for row in rows:
        reason = f": {row.reason}" if row.reason else ""
        yield field("No score", (row.model, "bold"), f" on {row.suite}, {row.status}{reason}")


def _styles(ranking: Ranking) -> list[str]:
    return [PASSED if row in ranking.recommended else "" for row in ranking.rows]


def table_lines(
    every: Sequence[TextColumn], width: int, styles: Sequence[str] = ()
) -> Iterator[Line]:
    """Lay out columns. Those that do not fit go on in another table, after the first again."""
    first, *rest = every
    while rest:
        count = fitting(first, rest, width)
        rows = zip(*(column.cells for column in (first, *rest[:count])), strict=True)
        yield prose()
        for style, cells in zip(chain([QUIET, QUIET], styles, repeat("")), rows, strict=False):
            if text := GAP.join(cells).rstrip():
                yield prose((text, style))
        rest = rest[count:]
    yield prose()
