"""Slow work, on a thread of its own. The screen never waits on it, and no error escapes it."""

import queue
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

from sealbench.errors import SealbenchError
from sealbench.events import Event, Waiting
from sealbench.gates.result import GateResult
from sealbench.runs.steering import Decision
from sealbench_bundles import BundleError
from sealbench_profiles import SetupError


@dataclass(frozen=True)
class Question:
    gate: GateResult
    offered: Sequence[Decision]


@dataclass(frozen=True)
class Finished:
    value: object  # None if the job was stopped


@dataclass(frozen=True)
class Failed:
    message: str


News = Event | Question | Finished | Failed


class Job:
    """Also the Operator of a run. News waits in a queue, so that a flood cannot delay a key."""

    _running: ClassVar[set["Job"]] = set()

    def __init__(self, work: Callable[["Job"], object]) -> None:
        self.paused = False
        self.leaving = False  # stop, once no reply is under way
        self.cancelled = False
        self._news: deque[News] = deque()
        self._decisions: queue.SimpleQueue[Decision] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._work, args=[work], daemon=True)

    def start(self) -> None:
        self._running.add(self)
        self._thread.start()

    @classmethod
    def end_all(cls) -> None:
        """Lets each job stop its server or its build before the process ends."""
        for job in (jobs := list(cls._running)):
            job.cancel()
        for job in jobs:
            job._thread.join(timeout=30)

    def news(self, at_most: int) -> Iterator[News]:
        for _ in range(min(at_most, len(self._news))):
            yield self._news.popleft()

    def answer(self, decision: Decision) -> None:
        self._decisions.put(decision)

    def leave(self) -> None:
        self.paused = self.leaving = True
        self.answer(Decision.STOP)

    def cancel(self) -> None:
        self.cancelled = True
        self.leave()

    def on_event(self, event: Event) -> None:
        if self.cancelled or (self.leaving and event == Waiting(replies=0)):
            raise KeyboardInterrupt
        self._news.append(event)

    def decide(self, result: GateResult, offered: Sequence[Decision]) -> Decision:
        self._news.append(Question(result, offered))
        return self._decisions.get()

    def _work(self, work: Callable[["Job"], object]) -> None:
        try:
            self._news.append(Finished(work(self)))
        except KeyboardInterrupt:
            self._news.append(Finished(None))
        except (SealbenchError, SetupError, BundleError, OSError) as error:
            self._news.append(Failed(str(error)))
        except Exception as error:
            self._news.append(Failed(f"A fault in sealbench itself: {error!r}"))
        finally:
            self._running.discard(self)
