"""What the current gate has found so far: checks, the single case, or the table of cases."""

from textual.app import ComposeResult
from textual.containers import Vertical, VerticalScroll
from textual.widgets import ContentSwitcher

from sealbench.records.gates import Check, Gate
from sealbench.records.plan import Plan
from sealbench.records.sample import Sample
from sealbench.report.running_totals import RunningTotals
from sealbench.report.view import CaseView, view_case
from sealbench_tui.app.widgets.case_panes import CasePanes
from sealbench_tui.app.widgets.case_table import CaseTable
from sealbench_tui.app.widgets.lines import Lines
from sealbench_tui.output import QUIET, Line, field, prose
from sealbench_tui.progress import check_mark


class RunEvidence(ContentSwitcher):
    def __init__(self) -> None:
        super().__init__(initial="checks")
        self.table = CaseTable()
        self._checks: list[Line] = []
        self._totals = RunningTotals()
        self._floor: float | None = None
        self._gpu_memory: tuple[int, int] | None = None

    def compose(self) -> ComposeResult:
        with VerticalScroll(id="checks", classes="pane") as checks:
            checks.border_title = "Checks"
            yield Lines(id="check-lines", label_width=17)
        yield CasePanes(id="single")
        with Vertical(id="many"):
            yield Lines(id="tally")
            yield self.table

    def begin(self, gate: Gate) -> None:
        self.current = {Gate.PREFLIGHT: "checks", Gate.SINGLE: "single"}.get(gate, "many")
        if (
            gate is Gate.PREFLIGHT
        ):  # a new attempt has no results, and the same one sends them again
            self._checks, self._totals = [], RunningTotals()
            self.query_one("#check-lines", Lines).show([])
            self.table.clear()

    def add_check(self, check: Check) -> None:
        self._floor = self._floor if check.floor is None else check.floor
        mark, style = check_mark(check)
        self._checks.append(field(check.name, (mark, style), " ", check.summary))
        self.query_one("#check-lines", Lines).show(self._checks, len(check.name))
        self.query_one("#checks").scroll_end(animate=False)

    def add_results(self, plan: Plan, results: list[Sample]) -> None:
        views: list[CaseView] = []
        cases = plan.cases
        for result in results:
            self._totals.add(result)
            views.append(view_case(cases, result, None, None, plan.label))
        if self.current == "single":
            self.query_one(CasePanes).show(views[-1])
        self.table.add(views)
        self._show_totals()

    def show_gpu_memory(self, used_and_total: tuple[int, int] | None) -> None:
        if used_and_total != self._gpu_memory:
            self._gpu_memory = used_and_total
            self._show_totals()

    def _show_totals(self) -> None:
        totals, mean = self._totals, self._totals.mean
        floor = "" if self._floor is None else f", floor {self._floor:.1%}"
        pace = [f"{speed:.0f} tokens/s"] if (speed := totals.tokens_per_second) else []
        pace += ["GPU {} of {} MiB".format(*self._gpu_memory)] if self._gpu_memory else []
        score = "No score yet" if mean is None else f"So far {mean:.1%}"
        outcomes = " · ".join(f"{n} {name}" for name, n in totals.outcomes.most_common() if n)
        lines = [prose((score, "bold"), floor, ("".join(f" · {part}" for part in pace), QUIET))]
        self.query_one("#tally", Lines).show([*lines, prose(outcomes)])
