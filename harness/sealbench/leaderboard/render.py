"""Writes a leaderboard as HTML, Markdown or CSV."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from sealbench.base.storage import Record
from sealbench.base.text import printable
from sealbench.leaderboard import columns
from sealbench.leaderboard.board import Leaderboard
from sealbench.leaderboard.charts import plots_of
from sealbench.leaderboard.grid import Grid, GridCase
from sealbench.records.replay import Replay
from sealbench.report import PAGE_CHARACTERS, SEALED, Format, escaping, render_template
from sealbench.report.view import SHORTEST_CLIP, CaseView

CSV_FIGURES = (
    *("floor", "false_alarms", "completion", "median_seconds", "p90_seconds"),
    *("tokens_per_case", "cost_per_case", "cost", "memory_mib", "epochs"),
)


def render_leaderboard(
    board: Leaderboard, format: Format, assurance: str = SEALED, replay: Replay | None = None
) -> Iterator[bytes]:
    if format == "csv":
        return escaping.csv_table(_csv_rows(board))
    texts = sum(
        len(grid.shared) + sum(len(side.result.run.samples) for side in grid.sides)
        for grid in board.grids
    )
    characters = max(PAGE_CHARACTERS // (texts or 1), SHORTEST_CLIP)
    return render_template(
        "leaderboard",
        format,
        board=board,
        assurance=assurance,
        replay=replay,
        columns=columns,
        plots_of=plots_of,
        grid_data=_grid_data,
        replies_data=partial(_replies_data, characters=characters),
    )


def _csv_rows(board: Leaderboard) -> Iterator[Record]:
    categories = dict.fromkeys(name for row in board.rows for name in row.categories)
    for row in board.rows:
        earned = row.earned
        low, high = earned.interval if earned else (None, None)
        best, worst = row.rank_range or (None, None)
        yield {
            **{name: getattr(row, name) for name in ("suite", "model", "status", "rank")},
            "best_rank": best,
            "worst_rank": worst,
            "earned": earned and earned.score,
            "low": low,
            "high": high,
            "cases": earned and earned.of,
            **{name: getattr(row, name) for name in CSV_FIGURES},
            **{f"category {printable(name)}": row.categories.get(name) for name in categories},
            "tied_with": "; ".join(row.tied_with),
            "reason": row.reason,
            "cautions": " ".join(row.cautions),
            "bundle_id": row.bundle_id,
        }


def _grid_data(grid: Grid) -> Record:
    """What the page's script draws the grid from."""
    return {
        "models": [printable(side.name) for side in grid.sides],
        "cases": [
            [printable(case.title), printable(case.category), [round(c, 3) for c in case.credits]]
            for case in grid.cases
        ],
    }


def _replies_data(grid: Grid, case: GridCase, characters: int) -> Record:
    """One case's prompt and every reply to it, each cut to about so many characters."""
    by_model = [grid.replies(case, model) for model in range(len(grid.sides))]
    only_prompt = replace(by_model[0][0], reply="", scored_text="", turns="", reasoning="")
    return {
        "prompt": printable(only_prompt.clipped(characters).prompt, keep="\n\t"),
        "replies": [[_reply_data(each, characters) for each in epochs] for epochs in by_model],
    }


def _reply_data(view: CaseView, characters: int) -> list[str]:
    said = view.turns or view.reply
    cut = replace(view, prompt="", scored_text="", turns="", reply=said).clipped(characters)
    texts = (view.outcome_text, view.detail[:characters], cut.reply, cut.reasoning)
    return [printable(text, keep="\n\t") for text in texts]
