"""How many requests a server has at once: what it is known to take, or what is found to pay."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from statistics import median

from sealbench.run.control import TICK_SECONDS

MOST_UNASKED = 32
FEWEST_REPLIES = 3  # that show a speed
LEAST_GAIN = 1 / 3  # throughput must rise as this power of the limit: by 26% for twice as many
ROUNDS_BETWEEN_TRIALS = 10
INSTANT_SECONDS = 0.05  # a server that is this quick is not what a run waits for


@dataclass(eq=False)
class Lane:
    """One request's place among those in flight."""

    era: int  # of the limit under which it was sent
    load: int  # the requests in flight then, with this one
    peak: int  # the most since


class Throttle:
    """Doubles the limit while throughput rises, halves it under strain, then adds one at a time.

    `ceiling` gives what the server is known to take, or None. It is safe to share between threads.
    """

    def __init__(self, ceiling: Callable[[], int | None]) -> None:
        self.stuck = 0  # slots that are lost to abandoned requests
        self._ceiling, self._chosen = ceiling, 0  # 0: none yet
        self._lanes: set[Lane] = set()
        self._changed = threading.Condition()
        self._era = self._resting = 0
        self._round: list[tuple[float, float]] = []  # the work and the seconds of each reply
        self._before: tuple[int, float] | None = None  # the limit and throughput before a trial
        self._strained = False

    @property
    def limit(self) -> int:
        ceiling = self._ceiling()
        return max(1, min(self._chosen or ceiling or 1, (ceiling or MOST_UNASKED) - self.stuck))

    @contextmanager
    def lane(self, waiting: Callable[[], None]) -> Iterator[Lane]:
        """Wait for room under the limit. `waiting` is called meanwhile, and may raise."""
        with self._changed:
            while len(self._lanes) >= self.limit:
                waiting()
                self._changed.wait(TICK_SECONDS)
            self._lanes.add(lane := Lane(self._era, len(self._lanes) + 1, 0))
            for each in self._lanes:
                each.peak = max(each.peak, lane.load)
        try:
            yield lane
        finally:
            with self._changed:
                self._lanes.remove(lane)
                self._changed.notify()

    def answered(self, lane: Lane, work: float, seconds: float) -> None:
        """Take note of a reply. `work` is in any unit that is the same for all."""
        with self._changed:
            limit = self.limit
            if lane.era == self._era and 2 * lane.peak > limit:
                self._round.append((work, seconds))
            if len(self._round) >= max(limit, FEWEST_REPLIES):
                quick = median(taken for _, taken in self._round) < INSTANT_SECONDS
                work, seconds = map(sum, zip(*self._round, strict=True))
                self._choose(self._next(limit, None if quick else limit * work / seconds))

    def strained(self, lane: Lane) -> None:
        """Back off, but only once for all the requests that were sent under one limit."""
        with self._changed:
            if lane.era == self._era and lane.load > 1:
                self._strained, self._before = True, None
                self._choose(min(self.limit, lane.load) // 2)

    def _next(self, limit: int, throughput: float | None) -> int:
        if self._ceiling():
            return limit + 1
        before, self._before = self._before, None
        if before and (throughput or 0) < before[1] * (limit / before[0]) ** LEAST_GAIN:
            self._resting = ROUNDS_BETWEEN_TRIALS
            return before[0]  # the others only queued
        self._resting -= 1
        if throughput is None or self._resting >= 0:
            return limit
        self._before = limit, throughput
        return limit + 1 if self._strained else 2 * limit

    def _choose(self, limit: int) -> None:
        self._era += limit != self.limit
        self._chosen, self._round = max(limit, 1), []
        self._changed.notify_all()
