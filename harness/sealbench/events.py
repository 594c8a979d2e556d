"""What the harness tells whoever drives it. It prints nothing itself."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sealbench.gates.result import Check, Gate, GateResult
from sealbench.results.case_result import CaseResult

if TYPE_CHECKING:
    from sealbench.runs.plan import Plan


@dataclass(frozen=True)
class Progress:
    task: str
    done: int = 0
    total: int | None = None


@dataclass(frozen=True)
class Notice:
    text: str


@dataclass(frozen=True)
class SuiteBegan:
    """Only in a run of several."""

    name: str
    number: int
    of: int
    plan: "Plan"


@dataclass(frozen=True)
class GateBegan:
    gate: Gate


@dataclass(frozen=True)
class Waiting:
    """Comes several times a second while nothing else does."""

    replies: int  # how many are under way; 0 while paused


# Progress and Notice may come from any thread. To stop the work, raise KeyboardInterrupt.
Event = Progress | Notice | Waiting | SuiteBegan | GateBegan | Check | CaseResult | GateResult
OnEvent = Callable[[Event], None]


def as_events(on_event: OnEvent) -> Callable[[str, int, int | None], None]:
    """For the profiles package, which reports progress through a plain callback."""
    return lambda task, done, total: on_event(Progress(task, done, total))


def ignore_events(event: Event) -> None:
    pass
