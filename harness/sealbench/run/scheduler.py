"""Keeps a model busy with the turns that samples await, and grades beside it.

Each request has a thread, which also takes its dialogue to the next turn. Grading has a pool of
its own. Both report to one inbox, and only the scheduler's thread changes the samples.
Slots that a gate leaves idle take the samples of later gates, which stay in flight when it ends.
"""

import queue
import time
from collections import defaultdict, deque
from collections.abc import Callable, Mapping, Sequence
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
from sealbench.run.backlog import Backlog, Shape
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
class Work:
    """One gate's samples."""

    task: str
    ids: Sequence[SampleId]
    due: Sequence[SampleId]  # those to ask, in order
    ahead: Sequence[SampleId]  # of later gates
    breaker: CircuitBreaker


@dataclass
class Scheduler:
    """Does the asking and the grading of a gate, and of the next if it has asked ahead."""

    pool: ModelPool
    transcripts: Transcripts
    samples: dict[SampleId, Sample]  # kept up to date
    grader: Grader
    shapes: Mapping[int, Shape]

    def __post_init__(self) -> None:
        self.context = self.pool.context
        self.failed: list[Sample] = []  # those whose request failed
        self._inbox: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._conversations: dict[SampleId, Conversation] = {}
        self._in_flight: set[SampleId] = set()
        self._ungraded: deque[Sample] = deque()
        self._grading: set[SampleId] = set()  # those, and the ones that are handed out
        self._batches_out = self._graded = 0
        self._graders = ThreadPoolExecutor(workers())
        self._last_batch = time.monotonic()
        self._probing = False
        self._found: Fault | None = None  # by a check of the server

    @property
    def is_ahead(self) -> bool:
        """Whether it has ended a gate with later ones' requests still in flight."""
        return bool(self._in_flight)

    def close(self) -> None:
        self._graders.shutdown(wait=False, cancel_futures=True)

    def run(self, work: Work) -> Fault | None:
        """Ask those that are due, and grade all that have an answer.

        Returns a fault only if a server did not start, or failed a check in mid-run.
        """
        self._work, self._own = work, set(work.ids)
        for sample in (self.samples[each] for each in work.ids if each not in self._grading):
            if sample.kind != "pending" and not sample.grade:
                self._queue_for_grading(sample)
        failed = self._ask()
        while self._grading and not self.is_ahead:
            self.context.control.check(idle=True)
            total = self._graded + len(self._grading)
            self.context.on_event(Progress("Scoring", self._graded, total))
            self._take_news(asking=False)
        self.context.control.check(idle=not self.is_ahead)
        return failed

    def _ask(self) -> Fault | None:
        """Ask all of one model's turns before the next model's, since a swap takes minutes."""
        self._later = defaultdict[ModelHandle | None, list[SampleId]](list)
        for sample_id in self._work.due:
            self._later[self._model_awaited(sample_id)].append(sample_id)
        if self.is_ahead:  # which it is only where one model plays every role
            return self._ask_model(self.pool.models[0])
        while self._may_ask and (
            model := next((m for m in self.pool.models if self._later[m]), None)
        ):
            if not (failed := model.start()):
                self._health, self._passed_on = HealthMonitor(model.backend.servers), False
                failed = self._ask_model(model)
            if failed:
                return failed.of(model.role)
            if self.is_ahead:
                break
        return None

    def _ask_model(self, model: ModelHandle) -> Fault | None:
        work, control, due = self._work, self.context.control, self._later.pop(model, [])
        task = work.task if model.role == "model" else f"{work.task}: {model.role}"
        self._open, total, shown = set(due), len(work.ids), -1
        self._waiting, self._ahead = (self._backlog(ids) for ids in (due, work.ahead))
        while self._in_flight or self._probing or (self._waiting and self._may_ask):
            control.check(idle=not self._in_flight)
            if not (control.paused or control.stopping):
                self._fill_slots(model)
            if (done := total - len(self._open)) != shown:
                self.context.on_event(Progress(task, shown := done, total, model.client.at_once))
            if self._may_end_early():
                return None
            self._take_news(asking=bool(self._open))
        if self._found is None:
            # A few clean replies are not worth a probe right after preflight or a load.
            fresh = total == 1 or (model.backend.managed and self._passed_on)
            self._start_grading(asking=False)
            self._found = self._examine(model, not (fresh and self._health.few_and_clean))
        return self._found and self._set_aside(model, self._found)

    def _backlog(self, ids: Sequence[SampleId]) -> Backlog:
        backlog = Backlog((each for each in ids if each not in self._in_flight), self.shapes)
        for each in reversed(ids):
            if each in self._conversations:  # a dialogue that is begun has its start in a slot
                backlog.put_first(each)
        return backlog

    def _fill_slots(self, model: ModelHandle) -> None:
        while self._may_ask and len(self._in_flight) + self._probing < model.client.at_once:
            if self._health.due and self._waiting and not self._probing:
                self._probing, heard = True, len(self._health.unchecked)
                examining = in_background(partial(self._examine, model, True))
                self._when_done(examining, partial(self._examined, heard))
            elif self._waiting:
                self._send(model, self._waiting.take())
            elif self._ahead and model.client.at_once > 1 and not self._health.due:
                self._send(model, self._ahead.take())
            else:
                break

    def _may_end_early(self) -> bool:
        """A gate that is sure to pass leaves the server's check to a later one."""
        if self._open or not self._work.ahead:
            return False
        own = [self.samples[each] for each in self._own]
        if not all(sample.answered and not sample.path_fault for sample in own):
            self._ahead = Backlog()
            return False
        busy = self._probing or self._found or not self._grading.isdisjoint(self._own)
        return self.is_ahead and not busy

    @property
    def _may_ask(self) -> bool:
        stopped = self._work.breaker.tripped or self._found
        return not stopped and not any(model.client.jammed for model in self.pool.models)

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

        self._in_flight.add(sample_id)
        replied = partial(self._replied, model, sample_id, key, conversation)
        self._when_done(in_background(ask), replied)

    def _replied(
        self,
        model: ModelHandle,
        sample_id: SampleId,
        key: str,
        conversation: Conversation,
        done: Future[Sample],
    ) -> None:
        self._in_flight.remove(sample_id)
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
        backlog = self._waiting if sample_id in self._own else self._ahead
        if following is model:
            backlog.put_first(sample_id)
            return
        self._open.discard(sample_id)
        if sample_id in self._own:
            self._work.breaker.count(sample, failed)
        if failed or sample.path_fault:
            self._ahead = Backlog()  # the path is in doubt, so only the gate's own go on
        else:
            backlog.follow(sample_id)
        if following:
            self._later[following].append(sample.id)
            self._passed_on = True
        elif sample.awaits:
            self.failed.append(sample)
            self.context.on_event(sample)
        else:
            self._queue_for_grading(sample)

    def _examine(self, model: ModelHandle, probe: bool) -> Fault | None:
        """Check that the server is as preflight found it."""
        if model.client.jammed:
            return None
        preflight, self._probed = self.pool.preflights[model], False
        if (found := preflight.identity_fault()) or not (probe and self._health.unchecked):
            return found
        self._probed = True
        return preflight.probe_fault()

    def _examined(self, heard: int, done: Future[Fault | None]) -> None:
        self._probing = False
        if not isinstance(done.exception(), Cancelled):
            self._found = done.result()
            if self._found is None:
                self._health.passed(heard)

    def _set_aside(self, model: ModelHandle, found: Fault) -> Fault:
        """Void the replies on which a failed check casts doubt."""
        has_form = model.roles == ["model"] and not model.suite.well_formed("Some words.")
        form_shows = self._probed and has_form
        suspects = self._health.suspects(form_shows and found.cause != "model_changed")
        found = found.prefixed("in mid-run, ")
        model.journal.append(Voided(keys=[heard.key for heard in suspects], fault=found))
        for sample_id in dict.fromkeys(heard.id for heard in suspects):
            self.samples[sample_id] = self.transcripts.sample(sample_id)
            self.context.on_event(self.samples[sample_id])
        again = count_of(len(suspects), "reply", "replies")
        return found.prefixed(f"{again} set aside, to be asked again: ")

    def _queue_for_grading(self, sample: Sample) -> None:
        self._ungraded.append(sample)
        self._grading.add(sample.id)

    def _start_grading(self, asking: bool) -> None:
        """Hand out batches. While replies still come, a batch waits a while to fill."""
        size, ungraded = self.transcripts.cases.suite.batch_size, self._ungraded
        may_wait = asking and time.monotonic() - self._last_batch < BATCH_SECONDS
        fair = size if asking else fair_batch(size, len(ungraded))
        while len(ungraded) >= (size if may_wait else 1) and self._batches_out < 2 * MAX_WORKERS:
            batch = [ungraded.popleft() for _ in range(min(fair, len(ungraded)))]
            self._batches_out, self._last_batch = self._batches_out + 1, time.monotonic()
            self._when_done(
                self._graders.submit(self.grader.grade, batch), partial(self._store, batch)
            )

    def _store(self, batch: list[Sample], done: Future[list[Sample]]) -> None:
        self._batches_out -= 1
        self._graded += len(batch)
        self._grading -= {sample.id for sample in batch}
        for before, graded in zip(batch, done.result(), strict=True):
            if self.samples[graded.id] is before:  # or its reply has been set aside since
                self.samples[graded.id] = graded
                self._work.breaker.count_grading(graded)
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
