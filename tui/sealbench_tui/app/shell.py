"""What every screen shares: the style, the help, the themes and the way out."""

import gc
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import ClassVar

from rich.terminal_theme import TerminalTheme
from textual import events
from textual.app import App, SystemCommand
from textual.binding import Binding, BindingType
from textual.screen import Screen

from sealbench_tui.app.screens.case import CaseScreen
from sealbench_tui.app.screens.dialogs import TextScreen
from sealbench_tui.app.screens.run import RunScreen
from sealbench_tui.app.screens.start import StartScreen
from sealbench_tui.app.screens.study import StudyScreen
from sealbench_tui.app.survey import Survey, take_survey
from sealbench_tui.app.widgets.case_table import CaseRows

NEVER = 10**9
COLLECT_EVERY_SECONDS = 20
# Textual's own green and yellow are too pale to read on its light theme.
DARK_ON_LIGHT = TerminalTheme(
    background=(247, 247, 247),
    foreground=(0, 0, 0),
    normal=[
        (0, 0, 0),
        (170, 20, 20),
        (0, 100, 30),
        (125, 75, 0),
        (30, 70, 170),
        (120, 40, 140),
        (0, 100, 120),
        (90, 90, 90),
    ],
)
EVERYWHERE = """Everywhere
  Tab, Shift+Tab   move between the parts of a screen
  Ctrl+P           find any command by name
  Ctrl+T           light or dark
  Ctrl+Q           quit; a run first stores the reply that is under way"""


class SealbenchApp(App[None]):
    TITLE = "sealbench"
    CSS_PATH = Path(__file__).with_name("app.tcss")
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("f1", "help", "Help", priority=True, id="help"),
        Binding("question_mark", "help", "Help", show=False),
        Binding("ctrl+t", "toggle_dark", "Light or dark", show=False, priority=True, id="theme"),
    ]

    def __init__(self, survey: Callable[[], Survey] = take_survey) -> None:
        super().__init__()
        self._survey = survey
        self._in_use = False
        self.ansi_theme_light = DARK_ON_LIGHT
        self.animation_level = "none"  # a key should move the view at once

    def on_mount(self) -> None:
        # A full collection takes longer than a key may, so it waits until none is pressed.
        self._thresholds = gc.get_threshold()
        gc.set_threshold(*self._thresholds[:2], NEVER)
        self.set_interval(COLLECT_EVERY_SECONDS, self._collect_if_idle)
        self.push_screen(StartScreen(self._survey))

    def on_unmount(self) -> None:
        gc.set_threshold(*self._thresholds)

    async def on_event(self, event: events.Event) -> None:
        self._in_use = self._in_use or isinstance(event, events.Key)
        await super().on_event(event)

    def _collect_if_idle(self) -> None:
        if not self._in_use:
            gc.collect()
        self._in_use = False

    def get_system_commands(self, screen: Screen[object]) -> Iterable[SystemCommand]:
        """Each key that works on this screen, by its name."""
        for node, binding, enabled, tooltip in screen.active_bindings.values():
            if enabled and tooltip:

                async def run(action: str = binding.action, on: object = node) -> None:
                    await self.run_action(action, on)  # type: ignore[arg-type]

                yield SystemCommand(binding.description, tooltip, run)
        yield from super().get_system_commands(screen)

    def on_case_rows_opened(self, event: CaseRows.Opened) -> None:
        if not isinstance(self.screen, CaseScreen):  # a second Enter may have been on its way
            self.push_screen(CaseScreen(event.cases, event.position))

    def action_help(self) -> None:
        if isinstance(self.screen, TextScreen):
            self.screen.dismiss()
            return
        parts = (getattr(part, "HELP", None) for part in (self.screen, self.focused))
        self.push_screen(TextScreen("Help", "\n\n".join([*filter(None, parts), EVERYWHERE])))

    async def action_quit(self) -> None:
        running = [
            s for s in self.screen_stack if isinstance(s, RunScreen | StudyScreen) and s.is_working
        ]
        if not running:
            self.exit()
            return
        while self.screen is not running[0]:
            await self.pop_screen()
        running[0].leave(then=self.exit)
