"""What the harness tells whoever drives it. It prints nothing itself."""

from collections.abc import Callable
from dataclasses import dataclass

from sealbench.gates.result import Check, GateResult
from sealbench.results.case_result import CaseResult


@dataclass(frozen=True)
class Progress:
    task: str
    done: int = 0
    total: int | None = None


@dataclass(frozen=True)
class Notice:
    text: str


# Progress and Notice may come from any thread.
Event = Progress | Notice | Check | CaseResult | GateResult
OnEvent = Callable[[Event], None]


def as_events(on_event: OnEvent) -> Callable[[str, int, int | None], None]:
    """For the profiles package, which reports progress through a plain callback."""
    return lambda task, done, total: on_event(Progress(task, done, total))


def ignore_events(event: Event) -> None:
    pass
