"""The four gates, each with its state as a mark and a word."""

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.widgets import Static

from sealbench.records.gates import Gate

MARKS = {
    "waiting": "·",
    "running": "▶",
    "paused": "‖",
    "passed": "✓",
    "forced": "!",
    "stopped": "✗",
}


class GateSteps(Horizontal):
    def compose(self) -> ComposeResult:
        return (Static(id=f"step-{gate}", markup=False) for gate in Gate)

    def on_mount(self) -> None:
        self.show(Gate.PREFLIGHT, "waiting")

    def show(self, gate: Gate, state: str) -> None:
        """The gates after it are waiting again."""
        for later in list(Gate)[list(Gate).index(gate) :]:
            shown = state if later is gate else "waiting"
            step = self.query_one(f"#step-{later}", Static)
            step.update(
                f"{MARKS[shown]} {later.capitalize()} {'' if shown == 'waiting' else shown}"
            )
            step.set_classes(shown)
