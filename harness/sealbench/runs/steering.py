"""Who decides what happens after each gate: the options of a command, or a person."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol

from sealbench.gates.result import Gate, GateResult


class Decision(StrEnum):
    GO_ON = "go_on"
    FIX = "fix"  # apply the remedy, and begin the gates again
    RETRY = "retry"  # begin them again as things are
    FORCE = "force"
    GIVE_UP = "give_up"  # on the cases that have no valid reply
    STOP = "stop"


class Operator(Protocol):
    @property
    def paused(self) -> bool:
        """While true, no new case is asked. Replies under way are still stored and scored."""

    def decide(self, result: GateResult, offered: Sequence[Decision]) -> Decision:
        """May block for as long as the person takes."""


@dataclass(frozen=True)
class Steering:
    until: Gate = Gate.FULL
    force: bool = False
    fix: bool = False
    operator: Operator | None = None
    give_up: bool = False

    def is_paused(self) -> bool:
        return self.operator is not None and self.operator.paused

    def decide(
        self, result: GateResult, fixable: bool, forceable: bool, has_pending: bool
    ) -> Decision:
        if result.open and result.name is self.until:
            return Decision.STOP
        if self.operator is None:
            stopped = Decision.FIX if self.fix and fixable else Decision.STOP
            return Decision.GO_ON if result.open else stopped
        if result.open:
            return self.operator.decide(result, [Decision.GO_ON, Decision.STOP])
        offered = [*[Decision.FIX] * fixable, Decision.RETRY, *[Decision.FORCE] * forceable]
        offered += [Decision.GIVE_UP] * has_pending
        return self.operator.decide(result, [*offered, Decision.STOP])
