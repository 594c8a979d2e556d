"""Sends requests with bounded retries. Each try is in the journal before it is examined."""

import queue
import threading
import time
from collections.abc import Callable

from sealbench.endpoint.acceptance import SERVER_CHANGED, TRANSIENT, Expected, accept
from sealbench.endpoint.client import Exchange
from sealbench.endpoint.inspection import is_busy, observe
from sealbench.endpoint.reply import UNPARSED, Reply, read_reply, shareable
from sealbench.events import Notice, OnEvent, Progress, Waiting
from sealbench.faults import Fault
from sealbench.runs.conditions import changes_since_preflight
from sealbench.runs.journal import Asked, Journal, Noted
from sealbench.runs.patience import Patience
from sealbench.runs.plan import Pacing
from sealbench.runs.targets import ManagedTarget, Target
from sealbench.storage import Record
from sealbench.text import duration, without_home
from sealbench_profiles import ServerDidNotStart

LOADING_SECONDS = 600
MAX_WAIT_SECONDS = 900
MAX_BACKOFF_SECONDS = 30
# Asking llama-server for its slots more often stops it from noticing that a client has left.
POLL_SECONDS = 2
HEARTBEAT_SECONDS = 0.2


class Stopped(Exception):
    """Ends a request whose run is over."""


class Asker:
    def __init__(
        self, label: str, pacing: Pacing, target: Target, journal: Journal, on_event: OnEvent
    ) -> None:
        self.patience = Patience(pacing.timeout)
        self.jammed = False  # the server is still on an abandoned request, so ask no more
        self._label, self._tries, self._concurrency = label, pacing.tries, pacing.concurrency
        self._target, self._journal, self._on_event = target, journal, on_event
        self._stopped = threading.Event()
        self._server_lock = threading.Lock()
        self._outages = self._outages_checked = 0
        self._finished: queue.SimpleQueue[tuple[str, Reply | Fault] | BaseException] = (
            queue.SimpleQueue()
        )
        self._under_way = 0
        self._resting: set[str] = set()
        self.is_paused: Callable[[], bool] = lambda: False

    def stop(self) -> None:
        self._stopped.set()

    def begin(self, key: str, request: Record, title: str | None = None) -> None:
        """Ask in the background. A daemon thread, so that Ctrl-C need not wait for a model."""

        def work() -> None:
            try:
                self._finished.put((key, self._ask(key, request, title or key)))
            except BaseException as error:
                self._finished.put(error)

        self._under_way += 1
        threading.Thread(target=work, daemon=True).start()

    def next_finished(self) -> tuple[str, Reply | Fault]:
        while True:
            try:
                finished = self._finished.get(timeout=HEARTBEAT_SECONDS)
                break
            except queue.Empty:
                self._on_event(Waiting(self._under_way - len(self._resting)))
        self._under_way -= 1
        if isinstance(finished, BaseException):
            raise finished
        return finished

    def ask(self, key: str, request: Record) -> Reply | Fault:
        self.begin(key, request)
        return self.next_finished()[1]

    def _ask(self, key: str, request: Record, title: str) -> Reply | Fault:
        failures, began = 0, time.monotonic()
        while True:
            (*earlier, exchange), journal = self._try(key, request), self._journal
            expected = Expected(
                journal.served_model, journal.sessions[-1].server.learned.tokens_read
            )
            outcome = accept(exchange, request, expected, earlier)
            if isinstance(outcome, Reply):
                self.patience.learn(outcome, exchange.seconds)
                return outcome
            self._recover(outcome)
            if outcome.cause == "loading" and time.monotonic() - began < LOADING_SECONDS:
                self._on_event(Progress("Waiting for the server to load its model"))
                self._rest(key, min(exchange.retry_after or POLL_SECONDS, MAX_BACKOFF_SECONDS))
                continue
            failures += 1
            wait = exchange.retry_after
            if wait is None:
                wait = min(0.5 * 2 ** (failures - 1), MAX_BACKOFF_SECONDS)
            spent = failures >= self._tries or wait > MAX_WAIT_SECONDS
            if spent or outcome.cause not in TRANSIENT:
                return outcome
            self._on_event(Notice(f"{title}: {outcome.evidence}; trying again in {duration(wait)}"))
            self._rest(key, wait)

    def _rest(self, key: str, seconds: float) -> None:
        """Between two tries no reply is under way, and a pause holds back the next."""
        self._resting.add(key)
        self._sleep(seconds)
        while self.is_paused():
            self._sleep(HEARTBEAT_SECONDS)
        self._resting.discard(key)

    def _try(self, key: str, request: Record) -> list[Exchange]:
        with self._server_lock:  # wait out a restart
            client, outages = self._target.client, self._outages
        exchange = client.chat(request, self.patience.timeout)
        self._sleep(0)
        if exchange.status is None and not exchange.timed_out:
            if last_words := self._target.crash_report():
                exchange = exchange.model_copy(update={"error": f"the server died: {last_words}"})
        elif exchange.status == 200 and (changed := self._changes(outages)):
            exchange = exchange.model_copy(update={"error": SERVER_CHANGED + ", ".join(changed)})
        noted: Record = {"concurrency": self._concurrency}
        if exchange.status == 500 and (reply := read_reply(shareable(exchange).body)):
            is_unparsed = reply.finish_reason == UNPARSED
            noted["server_log"] = self._target.unparsed_output() if is_unparsed else None
        self._journal.append(Asked(key=key, exchange=exchange.model_copy(update=noted)))
        return self._journal.tries(key)

    def server_changes(self) -> tuple[list[str], bool]:
        """What differs now from preflight's findings, and whether the server answered at all."""
        last, observed = self._journal.sessions[-1], observe(self._target.client, self._label)
        now = self._target.describe(observed)
        session = last.model_copy(update={"model": now.model, "server": now.server})
        same_software = observed.software == last.server.observed.software
        return changes_since_preflight(self._journal, session), same_software

    def _changes(self, outages_when_asked: int) -> list[str]:
        """A server that was away may be back with another model, or other settings."""
        if self._outages == self._outages_checked:
            return []
        changed, answered = self.server_changes()
        # A reply that was under way before the outage says nothing of what came back.
        if answered and not changed:
            self._outages_checked = max(self._outages_checked, outages_when_asked)
        return changed

    def _recover(self, found: Fault) -> None:
        with self._server_lock:
            self._sleep(0)
            if found.cause == "timeout":
                self._wait_until_idle()
            elif found.cause in ("unreachable", "out_of_memory", "loading", "server_error"):
                self._outages += 1
                if found.cause != "server_error" and self._target.crash_report() is not None:
                    self._restart("it had died")

    def _wait_until_idle(self) -> None:
        # Our own server always tells its state, so silence means that it hangs.
        managed = isinstance(self._target, ManagedTarget)
        deadline = time.monotonic() + POLL_SECONDS + (0 if managed else self.patience.timeout)
        while (busy := is_busy(self._target.client, self._label)) or (managed and busy is None):
            if time.monotonic() > deadline:
                self.jammed = not self._restart("it stayed busy with an abandoned request")
                return
            self._sleep(POLL_SECONDS)

    def _restart(self, reason: str) -> bool:
        try:
            if not self._target.restart():
                return False
            text = f"restarted llama-server: {reason}"
        except ServerDidNotStart as error:
            text = without_home(f"could not restart llama-server: {error}")
        finally:
            if self._stopped.is_set():  # the run ended meanwhile, and nobody else will stop it
                self._target.close()
        self._journal.append(Noted(text=text))
        self._on_event(Notice(text))
        return True

    def _sleep(self, seconds: float) -> None:
        if self._stopped.wait(seconds):
            raise Stopped
