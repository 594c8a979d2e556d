"""Asks the turns that cases await: all of one model's, then the next model's."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from sealbench.cases import Slot
from sealbench.events import OnEvent, Progress, Waiting
from sealbench.faults import Fault
from sealbench.gates.thresholds import Brake
from sealbench.results.case_result import CaseResult
from sealbench.results.examiner import Examiner
from sealbench.runs.asker import HEARTBEAT_SECONDS
from sealbench.runs.cast import Cast, turn_key
from sealbench.runs.journal import Voided
from sealbench.runs.station import Station
from sealbench.runs.thoughts import with_thoughts
from sealbench.runs.watch import Heard, Watch, looks_sound
from sealbench.text import count_of


class _Unsound(Exception):
    def __init__(self, found: Fault) -> None:
        self.found = found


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
        """Returns a fault only if a server did not start, or failed a check in mid-run."""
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
            try:
                left = others + self._ask_one(station, theirs, name, cases)
            except _Unsound as error:
                return error.found.of(station.roles[0])
        return None

    @cached_property
    def _case_keys(self) -> dict[int, tuple[str, int]]:
        return self.examiner().cases.keys(self.results)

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
        watch = Watch(self.concurrency)

        def keep_server_busy() -> None:
            while waiting and self._may_ask and len(in_flight) < self.concurrency:
                if self.is_paused() or watch.due:
                    return
                slot = waiting.popleft()
                in_flight[self._begin(station, slot)] = slot

        while in_flight or (waiting and self._may_ask):
            if watch.due and not in_flight:
                self._check(station, watch)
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
            if not failed:
                watch.add(Heard(key, slot, clean=looks_sound(result)))
            if goes_on and self._station_of(slot) is station:
                waiting.appendleft(slot)
                continue
            self.brake.count(result, failed)
            keep_server_busy()  # before grading, so that the two overlap
            if goes_on:
                passed_on.append(slot)
            else:
                self.on_settled(result)
        # A few clean replies are not worth a probe if they come right after preflight or a load.
        fresh = cases == 1 or (station.managed and bool(passed_on))
        self._check(station, watch, probe=not (fresh and watch.few_and_clean))
        return passed_on

    def _begin(self, station: Station, slot: Slot) -> str:
        """Send the turn that a case awaits. Returns its key in the journal."""
        examiner, awaited = self.examiner(), self.results[slot].awaits
        assert awaited
        turn, replies = examiner.next_turn(slot)
        turn = with_thoughts(turn, replies, station.journal.sessions[-1].server)
        draw = (self._case_keys[slot.case], awaited.name)
        body = station.body(examiner.cases.suite, turn, draw, slot.epoch)
        station.asker.begin(key := turn_key(slot, awaited.name), body, examiner.cases.title(slot))
        return key

    def _check(self, station: Station, watch: Watch, probe: bool = True) -> None:
        """Raises _Unsound unless the server is as preflight found it."""
        if station.asker.jammed:
            return None
        found, form_shows = station.identity_fault(), False
        if found is None and probe and watch.unchecked:
            found = station.probe_fault()
            takes_any_text = self.examiner().cases.suite.well_formed("Some words.")
            form_shows = station.roles == ["model"] and not takes_any_text
        if found is None:
            return watch.passed()
        suspects = watch.suspects(form_shows and found.cause != "model_changed")
        found = found.prefixed("in mid-run, ")
        station.journal.append(Voided(keys=[heard.key for heard in suspects], fault=found))
        for slot in dict.fromkeys(heard.slot for heard in suspects):
            self.results[slot] = self.examiner().examine(slot)
            self.on_event(self.results[slot])
        again = count_of(len(suspects), "reply", "replies")
        raise _Unsound(found.prefixed(f"{again} set aside, to be asked again: "))
