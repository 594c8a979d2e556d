"""The leaderboard of a study or of some bundles: a suite's ranking, its plots and its cases."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.screen import Screen
from textual.widget import Widget
from textual.widgets import Footer, TabbedContent, TabPane

from sealbench.base.text import count_of, printable
from sealbench.bundle.write import write_beside
from sealbench.leaderboard import columns
from sealbench.leaderboard.board import Leaderboard
from sealbench.leaderboard.charts import Plot, plots_of
from sealbench.leaderboard.grid import Grid, GridCase
from sealbench.leaderboard.render import render_leaderboard
from sealbench.records.events import OnEvent
from sealbench.records.leaderboard import Ranking
from sealbench_tui.app.screens.dialogs import Busy
from sealbench_tui.app.screens.replies import RepliesScreen
from sealbench_tui.app.widgets.lines import Lines
from sealbench_tui.app.widgets.text_plot import TextPlot
from sealbench_tui.app.widgets.wide_table import WideRows, WideTable
from sealbench_tui.output import QUIET, WARNING, Line, prose
from sealbench_tui.views import leaderboard as views
from sealbench_tui.views.leaderboard import TextColumn

REPORT = Path("leaderboard.html")


class LeaderboardScreen(Screen[None]):
    HELP = """A leaderboard
  Rank is the places that a model could have, given which can be told apart.
  In a table, Left and Right show more columns.

  1   the ranking; Enter opens a model's result
  2   the score against time, cost and memory; Space shows the next plot
  3   the cases, with those first where the models differ most;
      Enter opens the replies side by side
  4   notes, and the models that have no score
  5   every suite at once, if there are several
  s   the next suite, or the results that are ranked apart
  h   write the leaderboard here, as HTML"""
    AUTO_FOCUS = "#ranking WideRows"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("s", "next_ranking", "Next suite", tooltip="Show the next ranking"),
        Binding("space", "next_plot", "Next plot", tooltip="Show the next plot"),
        Binding("h", "report", "Report", tooltip="Write the leaderboard as HTML"),
        Binding("1", "tab('ranking')", "Ranking", show=False, tooltip="Show the ranking"),
        Binding("2", "tab('plots')", "Plots", show=False, tooltip="Show the plots"),
        Binding("3", "tab('cases')", "Cases", show=False, tooltip="Show the cases by models"),
        Binding("4", "tab('notes')", "Notes", show=False, tooltip="Show the notes"),
        Binding("5", "tab('suites')", "Suites", show=False, tooltip="Show every suite at once"),
        Binding("escape", "dismiss", "Back"),
    ]

    def __init__(
        self, board: Leaderboard, bundles: Sequence[Path], open_result: Callable[[Path], None]
    ) -> None:
        """The board has at least one ranking."""
        super().__init__()
        self._board, self._bundles, self._open_result = board, list(bundles), open_result
        self._number = 0  # of the ranking that is shown
        self._plots: list[Plot] = []
        self._cases: list[GridCase] = []
        self._models, self._by_case, self._overview = WideTable(), WideTable(), WideTable()

    @property
    def _ranking(self) -> Ranking:
        return self._board.rankings[self._number]

    @property
    def _grid(self) -> Grid:
        return self._board.grids[self._number]

    def compose(self) -> ComposeResult:
        yield Lines(id="title")
        with TabbedContent():
            with TabPane("1 Ranking", id="ranking"):
                yield Lines(id="answer")
                yield self._models
                yield Lines(id="about")
            with TabPane("2 Plots", id="plots"):
                yield TextPlot(classes="pane")
            with TabPane("3 Cases", id="cases"):
                yield self._by_case
            with TabPane("4 Notes", id="notes"), VerticalScroll(classes="pane"):
                yield Lines(id="remarks")
            if len(self._board.suites) > 1:
                with TabPane("5 Suites", id="suites"):
                    yield Lines([prose((self._board.headline, "bold"))])
                    yield self._overview
                    yield Lines([prose((columns.OVERVIEW_KEY, QUIET))])
        yield Footer(compact=True, show_command_palette=False)

    def on_mount(self) -> None:
        if self._overview.is_attached:
            self._overview.show(views.overview_columns(self._board))
        self._show_ranking()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "next_plot":
            return self.query_one(TabbedContent).active == "plots" and len(self._plots) > 1
        if action == "tab":
            return parameters != ("suites",) or self._overview.is_attached
        return action != "next_ranking" or len(self._board.rankings) > 1

    def on_tabbed_content_tab_activated(self) -> None:
        self.refresh_bindings()

    def action_tab(self, name: str) -> None:
        self.set_focus(None)  # or the focused widget would pull its own tab back
        self.query_one(TabbedContent).active = name
        pane = self.query_one(f"TabPane#{name}")
        next(each for each in pane.query(Widget) if each.can_focus).focus()

    def action_next_ranking(self) -> None:
        self._number = (self._number + 1) % len(self._board.rankings)
        self._show_ranking()

    def action_next_plot(self) -> None:
        self._plots = [*self._plots[1:], self._plots[0]]
        self.query_one(TextPlot).show(self._plots[0])

    def action_report(self) -> None:
        def write(_: OnEvent) -> None:
            write_beside(self._bundles, REPORT, render_leaderboard(self._board, "html"))

        busy = Busy("Writing the report", write, lambda _: self.notify(f"Wrote {REPORT}"))
        self.app.push_screen(busy)

    def on_wide_rows_moved(self) -> None:
        self.query_one("#about", Lines).show(_about(self._ranking, self._models.rows.cursor))

    def on_wide_rows_opened(self, event: WideRows.Opened) -> None:
        if not self.is_active:  # a second Enter may have been on its way
            return
        if event.rows is self._by_case.rows:
            self.app.push_screen(RepliesScreen(self._grid, self._cases, event.rows.cursor))
        elif event.rows is self._models.rows:
            self._open_result(self._grid.sides[event.rows.cursor].path)
        else:
            self.action_tab("ranking")

    def _show_ranking(self) -> None:
        ranking = self._ranking
        title, answer = views.heading_lines(ranking)
        self.query_one("#title", Lines).show([title])
        self.query_one("#answer", Lines).show([answer])
        self.query_one("#remarks", Lines).show(self._remarks())
        best = {ranking.models.index(row.model) for row in ranking.recommended}
        self._models.show(views.ranking_columns(ranking), best)
        self._models.border_title = self._left_out()
        self._plots = list(plots_of(ranking))
        self.query_one(TextPlot).show(next(iter(self._plots), None))
        self._cases = sorted(self._grid.cases, key=lambda case: -case.spread)
        self._by_case.show(_case_columns(ranking, self._cases))
        self._by_case.border_title = "What each model earned, out of 100"
        self.refresh_bindings()

    def _left_out(self) -> str:
        """Count the suite's models that this table lacks."""
        board, shown = self._board, self._ranking
        unscored = sum(row.suite == shown.suite for row in board.unscored)
        others = (
            each for each in board.rankings if each.suite == shown.suite and each is not shown
        )
        apart = sum(len(each.rows) for each in others)
        counts = {
            "{} ranked apart (s)": apart,
            "{} with no score (4)": unscored,
            "see the notes (4)": bool(board.notes and not unscored),
        }
        more = [text.format(count) for text, count in counts.items() if count]
        return ", ".join([count_of(len(shown.rows), "model"), *more])

    def _remarks(self) -> Iterator[Line]:
        yield from views.unscored_lines(self._board.unscored)
        yield from map(prose, self._board.notes)
        yield from views.note_lines(self._ranking)
        for column in columns.figure_columns(self._ranking):
            yield prose((f"{column.title}: the {column.meaning}.", QUIET))


def _about(ranking: Ranking, position: int) -> Iterator[Line]:
    """Set a model against the best, or the best against the next."""
    if ranking.pairs:
        yield prose(printable(columns.gap_text(ranking.pairs[max(position - 1, 0)]), keep=""))
    for caution in (*ranking.rows[position].cautions, *ranking.notes):
        yield prose((caution, WARNING))


def _case_columns(ranking: Ranking, cases: Sequence[GridCase]) -> list[TextColumn]:
    def column(number: int, model: str) -> TextColumn:
        earned = (f"{100 * case.credits[number]:.0f}" for case in cases)
        return TextColumn.of(views.shortened(model, 14), earned)

    return [
        TextColumn.of("Case", (case.title for case in cases), left=True),
        *(column(number, model) for number, model in enumerate(ranking.models)),
    ]
