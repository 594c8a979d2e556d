"""Asks the turns that cases await: all of one model's, then the next model's."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sealbench.cases import Slot
from sealbench.events import OnEvent, Progress, Waiting
from sealbench.faults import Fault
from sealbench.gates.thresholds import Brake
from sealbench.results.case_result import CaseResult
from sealbench.results.examiner import Examiner
from sealbench.runs.asker import HEARTBEAT_SECONDS
from sealbench.runs.cast import Cast, turn_key
from sealbench.runs.station import Station


@dataclass
class Asking:
    cast: Cast
    examiner: Callable[[], Examiner]  # what it knows grows with the first reply
    results: dict[Slot, CaseResult]  # kept up to date
    brake: Brake
    concurrency: int
    on_event: OnEvent
    # Called for a case that has all its replies, or whose request has failed.
    on_settled: Callable[[CaseResult], None] = lambda result: None
    is_paused: Callable[[], bool] = lambda: False

    def ask(self, unanswered: Sequence[Slot], task: str, cases: int) -> Fault | None:
        """Returns a fault only if a server did not start."""
        left = list(unanswered)
        while left and self._may_ask:
            waited_for = {self._station_of(slot) for slot in left}
            # The tested model is first, and a judge comes after those whose replies it reads.
            station = next(s for s in self.cast.stations if s in waited_for)
            if failed := self.cast.give_card_to(station):
                return failed
            theirs = [slot for slot in left if self._station_of(slot) is station]
            others = [slot for slot in left if self._station_of(slot) is not station]
            name = task if "model" in station.roles else f"{task}: {station.roles[0]}"
            left = others + self._ask_one(station, theirs, name, cases)
        return None

    @property
    def _may_ask(self) -> bool:
        return not self.brake.applied and not any(s.asker.jammed for s in self.cast.stations)

    def _station_of(self, slot: Slot) -> Station:
        awaited = self.results[slot].awaits
        assert awaited
        return self.cast[awaited.role]

    def _ask_one(self, station: Station, slots: list[Slot], task: str, cases: int) -> list[Slot]:
        """Returns those that now await another station."""
        station.asker.is_paused = self.is_paused
        waiting, passed_on = deque(slots), []
        in_flight: dict[str, Slot] = {}

        def keep_server_busy() -> None:
            while waiting and self._may_ask and len(in_flight) < self.concurrency:
                if self.is_paused():
                    return
                slot, examiner = waiting.popleft(), self.examiner()
                awaited = self.results[slot].awaits
                assert awaited
                turn, request = examiner.next_turn(slot), station.player.request
                in_flight[key := turn_key(slot, awaited.name)] = slot
                station.asker.begin(
                    key, station.capped(request.body(examiner.cases.suite, turn, slot.epoch))
                )

        while in_flight or (waiting and self._may_ask):
            keep_server_busy()
            if not in_flight:
                self.on_event(Waiting(replies=0))
                time.sleep(HEARTBEAT_SECONDS)
                continue
            self.on_event(Progress(task, cases - len(waiting) - len(in_flight), cases))
            slot = in_flight.pop(key := station.asker.next_finished()[0])
            self.results[slot] = result = self.examiner().examine(slot)
            failed = result.awaits is not None and turn_key(slot, result.awaits.name) == key
            goes_on = result.awaits is not None and not failed
            if goes_on and self._station_of(slot) is station:
                waiting.appendleft(slot)
                continue
            self.brake.count(result, failed)
            keep_server_busy()  # before grading, so that the two overlap
            if goes_on:
                passed_on.append(slot)
            else:
                self.on_settled(result)
        return passed_on
