"""How any layer says what it is doing. Both kinds of status may come from any thread."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Progress:
    task: str
    done: int = 0
    total: int | None = None
    at_once: int = 1  # so many are worked on together, and may end together


@dataclass(frozen=True)
class Notice:
    text: str


OnStatus = Callable[[Progress | Notice], None]


def as_events(on_event: OnStatus) -> Callable[[str, int, int | None], None]:
    """Adapt a listener to the profiles package, which reports through a plain callback."""
    return lambda task, done, total: on_event(Progress(task, done, total))


def ignore_events(event: object) -> None:
    pass
