"""The Textual app. It drives the same library as the commands, and measures nothing itself."""

from sealbench_tui.app.job import Job
from sealbench_tui.app.shell import SealbenchApp


def open_app() -> None:

    try:
        SealbenchApp().run()
    finally:
        Job.end_all()
