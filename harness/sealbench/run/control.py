"""What steers a run: the policy at its gates, and a control that another thread may hold."""

import contextlib
import threading
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TypeVar

from sealbench.base.errors import Cancelled
from sealbench.records.events import Event, OnEvent
from sealbench.records.gates import Gate, GateResult
from sealbench.records.plan import RequestLimits
from sealbench.run.managed import ServerHost
from sealbench.scoring.grading import Baseline
from sealbench.verifier.verifier import Verifier

TICK_SECONDS = 0.2  # how soon a wait notices a cancel

Value = TypeVar("Value")


class Decision(StrEnum):
    GO_ON = "go_on"
    FIX = "fix"  # change the settings, and begin the gates again
    RETRY = "retry"  # begin them again as things are
    FORCE = "force"
    GIVE_UP = "give_up"  # on the samples that have no valid reply
    STOP = "stop"


class RunControl:
    """Pauses, stops or cancels work from another thread. A subclass may decide at each gate."""

    def __init__(self) -> None:
        self.paused = False  # no request is sent; replies under way are stored and graded
        self.cancelled = False
        self._stopping = threading.Event()

    @property
    def stopping(self) -> bool:
        return self._stopping.is_set()

    def stop(self) -> None:
        """End the run once the replies under way are stored."""
        self._stopping.set()

    def cancel(self) -> None:
        """End the work now. Replies under way are dropped, and `resume` asks for them again."""
        self.cancelled = True
        self.stop()

    def decide(self, result: GateResult, offered: Sequence[Decision]) -> Decision | None:
        """Choose what follows a gate, taking any time. None leaves that to the run's options."""
        return None

    @property
    def decides(self) -> bool:
        """Whether a gate may have to wait for it."""
        return type(self).decide is not RunControl.decide

    def check(self, idle: bool = False) -> None:
        """Raise Cancelled if the work is to end. `idle` says that no reply is under way."""
        if self.cancelled or (idle and self.stopping):
            raise Cancelled

    def sleep(self, seconds: float) -> None:
        self._stopping.wait(seconds)
        self.check(idle=True)

    def wait_for(self, future: Future[Value]) -> Value:
        while True:
            with contextlib.suppress(TimeoutError):
                future.exception(TICK_SECONDS)
                break
            self.check()
        return future.result()

    def guarding(self, on_event: OnEvent) -> OnEvent:
        """Make every report of progress a place to cancel, in a download or a build too."""

        def guarded(event: Event) -> None:
            self.check()
            on_event(event)

        return guarded


def in_background(work: Callable[[], Value]) -> Future[Value]:
    """Run on a daemon thread, so that neither Ctrl-C nor a cancel has to wait for a model."""
    future: Future[Value] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


@dataclass(frozen=True)
class GatePolicy:
    """What --until, --force, --fix and --give-up ask for."""

    until: Gate = Gate.FULL
    force: bool = False
    fix: bool = False
    give_up: bool = False

    def decide(self, result: GateResult) -> Decision:
        if result.open:
            return Decision.GO_ON
        return Decision.FIX if self.fix and result.fixable else Decision.STOP


@dataclass(frozen=True)
class Context:
    """What all the suites of one command share."""

    verifier: Verifier
    policy: GatePolicy
    control: RunControl
    on_event: OnEvent
    host: ServerHost
    limits: RequestLimits = field(default_factory=RequestLimits)  # of the suite under way
    more_suites: bool = False  # they follow it, on the same model
    # The controls' scores on each set of cases, which are the same for every model of a study.
    baselines: dict[Hashable, dict[int, Baseline]] = field(default_factory=dict)
