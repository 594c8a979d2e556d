"""Keeps a model's replicas serving, and sends each request to one that has a slot free.

Each replica has a thread that loads it, watches it, and loads it again when it is lost. No
replica gets a request before it has been found to agree with the others.
"""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from importlib.metadata import version
from typing import Any, Literal

from sealbench.base.errors import Cancelled, InputError
from sealbench.base.faults import Fault, fault
from sealbench.base.progress import Notice, OnStatus, Progress
from sealbench.base.storage import Record
from sealbench.base.text import without_home
from sealbench.endpoint.client import LOOKUP_SECONDS, now
from sealbench.endpoint.exchange import Exchange
from sealbench.records.provenance import ReplicaFacts
from sealbench.run.cluster.agreement import Agreement
from sealbench.run.cluster.connection import Actor, Broken, Lost, Place
from sealbench.run.cluster.node import PROBE_SECONDS, Report
from sealbench.run.control import TICK_SECONDS, in_background

POLL_SECONDS = 2
ANSWER_SECONDS = 30  # for a call that does no work
PLACE_SECONDS = 30  # a start waits this long for Ray to place the rest; they may join later
OUTAGE_SECONDS = 120  # how long the run waits while Ray has placed none at all


@dataclass(eq=False)
class Replica:
    actor: Actor
    state: Literal["unplaced", "loading", "loaded", "serving", "refused"] = "unplaced"
    place: Place = field(default_factory=lambda: Place("unplaced", "no node"))
    report: Report = field(default_factory=Report)
    slots: int = 0
    busy: int = 0
    last_used: float = 0


class ReplicaSet:
    """The replicas of one model. Any thread may use it."""

    def __init__(
        self,
        actors: Sequence[Actor],
        load: Callable[[Actor], Report],
        agreement: Agreement,
        on_event: OnStatus,
    ) -> None:
        self.replicas = [Replica(actor) for actor in actors]
        self.agreement = agreement
        self.facts: dict[str, ReplicaFacts] = {}  # of all that have served
        self._load, self._on_event = load, on_event
        self._changed = threading.Condition()
        self._started = self._stopped = False
        self._last_placed = time.monotonic()

    def in_state(self, *states: str) -> list[Replica]:
        return [replica for replica in self.replicas if replica.state in states]

    @property
    def slots(self) -> int:
        return sum(replica.slots for replica in self.in_state("serving"))

    def start(self) -> None:
        """Return once each replica that Ray can place is serving or refused."""
        began, total = time.monotonic(), len(self.replicas)
        for replica in self.replicas:
            threading.Thread(target=self._keep, args=[replica], daemon=True).start()
        with self._changed:
            while (unready := self.in_state("unplaced", "loading")) and (
                self.in_state("loading")
                or time.monotonic() - began
                < (PLACE_SECONDS if self.in_state("loaded") else OUTAGE_SECONDS)
            ):
                self._on_event(Progress("Loading the replicas", total - len(unready), total))
                self._changed.wait(TICK_SECONDS)
            self.agreement.settle([replica.report for replica in self.in_state("loaded")])
            for replica in self.in_state("loaded"):
                self._admit(replica)
            self._started = True

    def stop(self) -> dict[str, bytes]:
        """End the servers, and give the logs of those that still answer."""
        with self._changed:
            placed = self.in_state("loading", "loaded", "serving", "refused")
            self._stopped = True
            self._changed.notify_all()
        try:
            return _call_all(placed, "stop", ANSWER_SECONDS)
        finally:
            for replica in self.replicas:
                replica.actor.kill()

    def chat(self, request: Record, timeout: float) -> Exchange:
        with self._slot() as replica:
            if replica is None:
                return Exchange(at=now(), seconds=0, error="the cluster has no replica left")
            name, at, began = replica.place.name, now(), time.monotonic()
            exchange: Exchange
            try:
                seconds = timeout + ANSWER_SECONDS
                exchange = replica.actor.call("chat", request, timeout, seconds=seconds)
            except (Lost, Broken):
                seconds, error = round(time.monotonic() - began, 3), "the replica was lost"
                exchange = Exchange(at=at, seconds=seconds, error=error, seed=request.get("seed"))
            if exchange.status is None:
                self._lose(replica, name)
            return exchange.but(replica=name)

    def look_up(self, path: str, request: Record | None = None) -> Any:
        for _ in self.replicas:
            with self._slot() as replica:
                if replica is None:
                    break
                name, seconds = replica.place.name, LOOKUP_SECONDS + ANSWER_SECONDS
                try:
                    return replica.actor.call("look_up", path, request, seconds=seconds)
                except (Lost, Broken):
                    self._lose(replica, name)
        return None

    def check(self) -> Fault | None:
        """Have every replica check itself, and give the first fault."""
        found = _call_all(self.in_state("serving"), "check", PROBE_SECONDS + ANSWER_SECONDS)
        faults = (each.prefixed(f"replica {name}: ") for name, each in found.items() if each)
        return next(faults, None)

    @contextmanager
    def _slot(self) -> Iterator[Replica | None]:
        """Hold a slot of the least busy replica. None says that there is no hope of one."""
        with self._changed:
            while not (free := [r for r in self.in_state("serving") if r.busy < r.slots]):
                if self._stopped or not self._may_recover():
                    break
                self._changed.wait(POLL_SECONDS)
            if self._stopped:
                raise Cancelled
            replica = min(free, key=lambda r: (r.busy / r.slots, r.last_used), default=None)
            if replica:
                replica.busy, replica.last_used = replica.busy + 1, time.monotonic()
        try:
            yield replica
        finally:
            with self._changed:
                if replica:
                    replica.busy -= 1
                self._changed.notify_all()

    def _may_recover(self) -> bool:
        recent = time.monotonic() - self._last_placed < OUTAGE_SECONDS
        return bool(self.in_state("serving", "loading") or (recent and self.in_state("unplaced")))

    def _keep(self, replica: Replica) -> None:
        while not self._stopped and replica.state != "refused":
            try:
                if replica.state == "unplaced":
                    self._bring_up(replica)
                elif not replica.actor.call("is_serving", seconds=ANSWER_SECONDS):
                    self._lose(replica, replica.place.name)
            except Lost:
                self._lose(replica, replica.place.name)
            except (Broken, InputError) as error:
                with self._changed:
                    self._refuse(replica, fault("replica_refused", without_home(str(error))))
            with self._changed:
                self._changed.wait_for(lambda: self._stopped, POLL_SECONDS)

    def _bring_up(self, replica: Replica) -> None:
        theirs, place = replica.actor.call("identify")  # it answers once Ray has placed it
        with self._changed:
            replica.place, replica.state = place, "loading"
        if theirs != version("sealbench"):
            raise Broken(f"it has sealbench {theirs}, and not {version('sealbench')}")
        report = self._load(replica.actor)
        with self._changed:
            replica.report, replica.state = report, "loaded"
            if report.failed:
                self._refuse(replica, report.failed)
            elif self._started:
                self._admit(replica)

    def _admit(self, replica: Replica) -> None:
        if found := self.agreement.fault_of(replica.report):
            self._refuse(replica, found)
            return
        session = replica.report.session
        assert session and session.server.concurrency
        self.facts = self.facts | {replica.place.name: ReplicaFacts.of(session)}
        replica.slots, replica.state = session.server.concurrency, "serving"
        self._announce(replica, "is serving")

    def _refuse(self, replica: Replica, found: Fault) -> None:
        replica.report, replica.state = replace(replica.report, failed=found), "refused"
        self._announce(replica, f"is left out: {found.evidence}")

    def _lose(self, replica: Replica, name: str) -> None:
        with self._changed:
            if replica.state not in ("unplaced", "refused") and replica.place.name == name:
                replica.state, self._last_placed = "unplaced", time.monotonic()
                self._announce(replica, "was lost, and starts again as soon as it can")

    def _announce(self, replica: Replica, news: str) -> None:
        self._changed.notify_all()
        if not self._stopped:
            with suppress(Cancelled):  # the run's own thread ends it
                self._on_event(
                    Notice(f"Replica {replica.place.name} ({replica.place.host}) {news}")
                )


def _call_all(replicas: Sequence[Replica], method: str, seconds: float) -> dict[str, Any]:
    """Call them all at once, and give the answers by name. One that is lost has none."""
    calls = {
        replica.place.name: in_background(partial(replica.actor.call, method, seconds=seconds))
        for replica in replicas
    }
    return {name: call.result() for name, call in calls.items() if not call.exception()}
