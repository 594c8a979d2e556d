"""Keeps a model busy with the turns that samples await, and grades beside it.

Each request has a thread, which also takes its dialogue to the next turn. Grading has a pool of
its own. Both report to one inbox, and only the scheduler's thread changes the samples.
"""

import queue
import time
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TypeVar

from sealbench.base.errors import Cancelled, InputError
from sealbench.base.faults import Fault
from sealbench.base.parallel import MAX_WORKERS, fair_batch, workers
from sealbench.base.progress import Progress
from sealbench.base.text import count_of
from sealbench.records.journal import Voided
from sealbench.records.sample import Sample
from sealbench.run.control import TICK_SECONDS, in_background
from sealbench.run.health import CircuitBreaker, HealthMonitor, Heard, looks_sound
from sealbench.run.models import ModelHandle, with_thoughts
from sealbench.run.pool import ModelPool
from sealbench.scoring.conversation import Conversation, Transcripts
from sealbench.scoring.grading import Grader
from sealbench.suites.cases import SampleId

BATCH_SECONDS = 20  # a slow model would take hours to fill a batch, with no verdict shown

Value = TypeVar("Value")


@dataclass
class Scheduler:
    """Does the asking and the grading of one gate."""

    pool: ModelPool
    transcripts: Transcripts
    samples: dict[SampleId, Sample]  # kept up to date
    grader: Grader
    breaker: CircuitBreaker

    def __post_init__(self) -> None:
        self.context = self.pool.context
        self.failed: list[Sample] = []  # those whose request failed
        self._inbox: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._conversations: dict[SampleId, Conversation] = {}
        self._waiting: deque[SampleId] = deque()
        self._ungraded: deque[Sample] = deque()
        self._in_flight = self._batches_out = self._handed_out = self._graded = 0
        self._graders = ThreadPoolExecutor(workers())
        self._last_batch = time.monotonic()

    def run(self, ids: Sequence[SampleId], due: Sequence[SampleId], task: str) -> Fault | None:
        """Ask those that are `due`, and grade all that have an answer.

        Returns a fault only if a server did not start, or failed a check in mid-run.
        """
        stored = (self.samples[each] for each in ids)
        self._ungraded += (s for s in stored if s.kind != "pending" and not s.grade)
        try:
            failed = self._ask(due, task, len(ids))
            self.context.control.check(idle=True)
            total = self._handed_out + len(self._ungraded)
            while self._graded < total:
                self.context.control.check(idle=True)
                self.context.on_event(Progress("Scoring", self._graded, total))
                self._take_news(asking=False)
            return failed
        finally:
            self._graders.shutdown(wait=False, cancel_futures=True)

    def _ask(self, due: Sequence[SampleId], task: str, total: int) -> Fault | None:
        """Ask all of one model's turns before the next model's, since a swap takes minutes."""
        self._later = defaultdict[ModelHandle | None, list[SampleId]](list)
        for sample_id in due:
            self._later[self._model_awaited(sample_id)].append(sample_id)
        while self._may_ask and (
            model := next((m for m in self.pool.models if self._later[m]), None)
        ):
            self._waiting = deque(self._later.pop(model))
            name = task if model.role == "model" else f"{task}: {model.role}"
            if failed := model.start() or self._ask_model(model, name, total):
                return failed.of(model.role)
        return None

    def _ask_model(self, model: ModelHandle, task: str, total: int) -> Fault | None:
        control, concurrency = self.context.control, self.context.limits.concurrency
        capacity = partial(model.backend.capacity, concurrency)
        self._health, self._passed_on, shown = HealthMonitor(capacity()), False, -1
        while self._in_flight or (self._waiting and self._may_ask):
            if not self._in_flight:
                control.check(idle=True)
                if self._health.due and (failed := self._check(model, probe=True)):
                    return failed
            held = control.paused or control.stopping or self._health.due or not self._may_ask
            while self._waiting and self._in_flight < capacity() and not held:
                self._send(model, self._waiting.popleft())
            if (done := total - len(self._waiting) - self._in_flight) != shown:
                self.context.on_event(Progress(task, shown := done, total))
            self._take_news(asking=True)
        # A few clean replies are not worth a probe if they come right after preflight or a load.
        fresh = total == 1 or (model.backend.managed and self._passed_on)
        return self._check(model, probe=not (fresh and self._health.few_and_clean))

    @property
    def _may_ask(self) -> bool:
        return not self.breaker.tripped and not any(m.client.jammed for m in self.pool.models)

    def _model_awaited(self, sample_id: SampleId) -> ModelHandle | None:
        awaited = self.samples[sample_id].awaits
        return self.pool.by_role.get(awaited.role) if awaited else None

    @cached_property
    def _case_keys(self) -> dict[int, tuple[str, int]]:
        return self.transcripts.cases.keys(self.samples)

    def _send(self, model: ModelHandle, sample_id: SampleId) -> None:
        awaited, case_key = self.samples[sample_id].awaits, self._case_keys[sample_id.case]
        assert awaited
        key, alive = sample_id.turn_key(awaited.name), self._conversations.pop(sample_id, None)
        conversation = alive or Conversation(self.transcripts, sample_id)

        def ask() -> Sample:
            if alive is None:
                conversation.advance()
            assert conversation.turn
            turn = with_thoughts(
                conversation.turn, conversation.replies_of(awaited.role), model.server
            )
            body = model.body(turn, (case_key, awaited.name), sample_id.epoch)
            model.client.ask(key, body, self.transcripts.cases.title(sample_id))
            return conversation.advance()

        self._in_flight += 1
        self._when_done(in_background(ask), partial(self._replied, model, key, conversation))

    def _replied(
        self, model: ModelHandle, key: str, conversation: Conversation, done: Future[Sample]
    ) -> None:
        self._in_flight -= 1
        if isinstance(done.exception(), Cancelled):  # it was resting between tries at a stop
            self.context.control.check(idle=not self._in_flight)
            return
        sample = done.result()
        self.samples[sample.id] = sample
        failed = sample.awaits is not None and sample.id.turn_key(sample.awaits.name) == key
        if not failed:
            self._health.add(Heard(key, sample.id, clean=looks_sound(sample)))
        following = None if failed else self._model_awaited(sample.id)
        if sample.awaits and sample.awaits.role not in self.transcripts.sources:
            role = sample.awaits.role
            raise InputError(f"{model.suite.name} asks a {role}. Set roles = ({role!r},) in it.")
        if following:
            self._conversations[sample.id] = conversation
        if following is model:
            self._waiting.appendleft(sample.id)
            return
        self.breaker.count(sample, failed)
        if following:
            self._later[following].append(sample.id)
            self._passed_on = True
        elif sample.awaits:
            self.failed.append(sample)
            self.context.on_event(sample)
        else:
            self._ungraded.append(sample)

    def _check(self, model: ModelHandle, probe: bool) -> Fault | None:
        """Check that the server is as preflight found it. If not, set doubtful replies aside."""
        if model.client.jammed:
            return None
        preflight, form_shows = self.pool.preflights[model], False
        self._start_grading(asking=False)
        found = preflight.identity_fault()
        if found is None and probe and self._health.unchecked:
            found = preflight.probe_fault()
            form_shows = model.roles == ["model"] and not model.suite.well_formed("Some words.")
        if found is None:
            self._health.passed()
            return None
        suspects = self._health.suspects(form_shows and found.cause != "model_changed")
        found = found.prefixed("in mid-run, ")
        model.journal.append(Voided(keys=[heard.key for heard in suspects], fault=found))
        for sample_id in dict.fromkeys(heard.id for heard in suspects):
            self.samples[sample_id] = self.transcripts.sample(sample_id)
            self.context.on_event(self.samples[sample_id])
        again = count_of(len(suspects), "reply", "replies")
        return found.prefixed(f"{again} set aside, to be asked again: ")

    def _start_grading(self, asking: bool) -> None:
        """Hand out batches. While replies still come, a batch waits a while to fill."""
        size, ungraded = self.transcripts.cases.suite.batch_size, self._ungraded
        may_wait = asking and time.monotonic() - self._last_batch < BATCH_SECONDS
        fair = size if asking else fair_batch(size, len(ungraded))
        while len(ungraded) >= (size if may_wait else 1) and self._batches_out < 2 * MAX_WORKERS:
            batch = [ungraded.popleft() for _ in range(min(fair, len(ungraded)))]
            self._batches_out, self._last_batch = self._batches_out + 1, time.monotonic()
            self._handed_out += len(batch)
            self._when_done(
                self._graders.submit(self.grader.grade, batch), partial(self._store, batch)
            )

    def _store(self, batch: list[Sample], done: Future[list[Sample]]) -> None:
        self._batches_out -= 1
        self._graded += len(batch)
        for before, graded in zip(batch, done.result(), strict=True):
            if self.samples[graded.id] is before:  # or its reply has been set aside since
                self.samples[graded.id] = graded
                self.breaker.count_grading(graded)
                self.context.on_event(graded)

    def _when_done(self, future: Future[Value], then: Callable[[Future[Value]], None]) -> None:
        future.add_done_callback(lambda done: self._inbox.put(partial(then, done)))

    def _take_news(self, asking: bool) -> None:
        self._start_grading(asking)
        try:
            handle = self._inbox.get(timeout=TICK_SECONDS)
        except queue.Empty:
            handle = self.context.control.check
        handle()
