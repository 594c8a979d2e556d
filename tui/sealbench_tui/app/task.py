"""Slow work, on a thread of its own. The screen never waits on it, and no error escapes it."""

import queue
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

from sealbench.api import Cancelled, Decision
from sealbench.base.errors import SealbenchError
from sealbench.records.events import Event
from sealbench.records.gates import GateResult
from sealbench.run.control import RunControl
from sealbench.suites.registry import blame_suite
from sealbench_bundles import BundleError
from sealbench_profiles import SetupError


@dataclass(frozen=True)
class Question:
    gate: GateResult
    offered: Sequence[Decision]


@dataclass(frozen=True)
class Finished:
    value: object  # None if the task was stopped


@dataclass(frozen=True)
class Failed:
    message: str


News = Event | Question | Finished | Failed


class Task(RunControl):
    """Its news waits in a queue, so that a flood of it cannot delay a key."""

    _running: ClassVar[set["Task"]] = set()

    def __init__(self, work: Callable[["Task"], object]) -> None:
        super().__init__()
        self._news: deque[News] = deque()
        self._decisions: queue.SimpleQueue[Decision] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._work, args=[work], daemon=True)

    def start(self) -> None:
        self._running.add(self)
        self._thread.start()

    @classmethod
    def end_all(cls) -> None:
        """Lets each task stop its server or its build before the process ends."""
        for task in (tasks := list(cls._running)):
            task.cancel()
        for task in tasks:
            task._thread.join(timeout=30)

    def news(self, at_most: int) -> Iterator[News]:
        for _ in range(min(at_most, len(self._news))):
            yield self._news.popleft()

    def answer(self, decision: Decision) -> None:
        self._decisions.put(decision)

    def stop(self) -> None:
        super().stop()
        self.answer(Decision.STOP)

    def on_event(self, event: Event) -> None:
        self.check()
        self._news.append(event)

    def decide(self, result: GateResult, offered: Sequence[Decision]) -> Decision | None:
        self._news.append(Question(result, offered))
        return self._decisions.get()

    def _work(self, work: Callable[["Task"], object]) -> None:
        try:
            self._news.append(Finished(work(self)))
        except Cancelled:
            self._news.append(Finished(None))
        except (SealbenchError, SetupError, BundleError, OSError) as error:
            self._news.append(Failed(str(error)))
        except Exception as error:
            self._news.append(
                Failed(blame_suite(error) or f"A fault in sealbench itself: {error!r}")
            )
        finally:
            self._running.discard(self)
