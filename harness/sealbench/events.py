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


def ignore_events(event: Event) -> None:
    pass
