"""The Textual app. It drives the same library as the commands, and measures nothing itself."""

from sealbench_tui.app.shell import SealbenchApp
from sealbench_tui.app.task import Task


def open_app() -> None:

    try:
        SealbenchApp().run()
    finally:
        Task.end_all()
