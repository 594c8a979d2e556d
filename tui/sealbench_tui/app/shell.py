"""What every screen shares: the style, the help, the themes and the way out."""

from collections.abc import Callable, Iterable
from typing import ClassVar

from textual.app import App, SystemCommand
from textual.binding import Binding, BindingType
from textual.screen import Screen

from sealbench_tui.app.screens.dialogs import TextScreen
from sealbench_tui.app.screens.run import RunScreen
from sealbench_tui.app.screens.start import StartScreen
from sealbench_tui.app.survey import Survey, take_survey

EVERYWHERE = """Everywhere
  Tab, Shift+Tab   move between the parts of a screen
  Ctrl+P           find any command by name
  Ctrl+T           light or dark
  Ctrl+Q           quit; a run first stores the reply that is under way"""


class SealbenchApp(App[None]):
    TITLE = "sealbench"
    CSS_PATH = "app.tcss"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("f1,question_mark", "help", "Help", key_display="f1", id="help"),
        Binding("ctrl+t", "toggle_dark", "Light or dark", show=False, id="theme"),
    ]

    def __init__(self, survey: Callable[[], Survey] = take_survey) -> None:
        super().__init__()
        self._survey = survey

    def on_mount(self) -> None:
        self.push_screen(StartScreen(self._survey))

    def get_system_commands(self, screen: Screen[object]) -> Iterable[SystemCommand]:
        """Each key that works on this screen, by its name."""
        for node, binding, enabled, tooltip in screen.active_bindings.values():
            if enabled and tooltip:

                async def run(action: str = binding.action, on: object = node) -> None:
                    await self.run_action(action, on)  # type: ignore[arg-type]

                yield SystemCommand(binding.description, tooltip, run)
        yield from super().get_system_commands(screen)

    def action_help(self) -> None:
        if isinstance(self.screen, TextScreen):
            return
        parts = (getattr(part, "HELP", None) for part in (self.screen, self.focused))
        self.push_screen(TextScreen("Help", "\n\n".join([*filter(None, parts), EVERYWHERE])))

    async def action_quit(self) -> None:
        running = [s for s in self.screen_stack if isinstance(s, RunScreen) and s.is_working]
        if not running:
            self.exit()
            return
        while self.screen is not running[0]:
            await self.pop_screen()
        running[0].leave(then=self.exit)
