"""How slow work reports itself. This package prints nothing."""

from collections.abc import Callable

# Called with what is being done, how much of it is done, and the total if that is known.
OnProgress = Callable[[str, int, int | None], None]


def ignore_progress(task: str, done: int, total: int | None) -> None:
    pass
