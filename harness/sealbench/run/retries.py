"""Sends requests with bounded retries. Each try is in the journal before it is examined."""

import threading
import time

from sealbench.base.errors import Cancelled
from sealbench.base.faults import Fault
from sealbench.base.progress import Notice, Progress
from sealbench.base.storage import Record
from sealbench.base.text import duration, without_home
from sealbench.endpoint.acceptance import SERVER_CHANGED, TRANSIENT, Expected, accept
from sealbench.endpoint.exchange import Exchange
from sealbench.endpoint.inspection import is_busy, observe
from sealbench.endpoint.messages import images_in
from sealbench.endpoint.reply import UNPARSED, Reply
from sealbench.endpoint.timeout import AdaptiveTimeout
from sealbench.endpoint.token_ids import ASK_FOR_TOKENS, with_packed_tokens
from sealbench.records.journal import Asked, Journal, Noted, Observed
from sealbench.run.attempts import changes_since_preflight
from sealbench.run.backends import Backend
from sealbench.run.control import TICK_SECONDS, Context
from sealbench_profiles import ServerDidNotStart

LOADING_SECONDS = 600
MAX_WAIT_SECONDS = 900
MAX_BACKOFF_SECONDS = 30
# Asking llama-server for its slots more often stops it from noticing that a client has left.
POLL_SECONDS = 2


class RetryingClient:
    """Asks one model. `ask` blocks, and may be called from many threads."""

    def __init__(self, label: str, backend: Backend, journal: Journal, context: Context) -> None:
        self.timeout = AdaptiveTimeout(context.limits.timeout)
        self.jammed = False  # the server is still on an abandoned request, so ask no more
        self._label, self._backend, self._journal = label, backend, journal
        self._control, self._on_event, self._limits = (
            context.control,
            context.on_event,
            context.limits,
        )
        self._closed = False
        self._server_lock = threading.Lock()
        self._outages = self._outages_checked = 0

    def close(self) -> None:
        """Have the requests that are still under way end with no trace."""
        self._closed = True

    def ask(self, key: str, request: Record, title: str) -> Reply | Fault:
        """Send a request until it is answered or its tries are spent. `key` files it."""
        failures, began = 0, time.monotonic()
        while True:
            (*earlier, exchange), journal = self._try(key, request), self._journal
            expected = Expected(
                journal.served_model, journal.sessions[-1].server.learned.tokens_read
            )
            outcome = accept(exchange, request, expected, earlier)
            if isinstance(outcome, Reply):
                self.timeout.learn(outcome, exchange.seconds)
                return outcome
            self._recover(outcome)
            if outcome.cause == "loading" and time.monotonic() - began < LOADING_SECONDS:
                self._on_event(Progress("Waiting for the server to load its model"))
                self._rest(min(exchange.retry_after or POLL_SECONDS, MAX_BACKOFF_SECONDS))
                continue
            failures += 1
            wait = exchange.retry_after
            if wait is None:
                wait = min(0.5 * 2 ** (failures - 1), MAX_BACKOFF_SECONDS)
            spent = failures >= self._limits.tries or wait > MAX_WAIT_SECONDS
            if spent or outcome.cause not in TRANSIENT:
                return outcome
            self._on_event(Notice(f"{title}: {outcome.evidence}; trying again in {duration(wait)}"))
            self._rest(wait)

    def _rest(self, seconds: float) -> None:
        self._sleep(seconds)
        while self._control.paused:
            self._sleep(TICK_SECONDS)

    def _try(self, key: str, request: Record) -> list[Exchange]:
        with self._server_lock:  # wait out a restart
            client, outages = self._backend.client, self._outages
        images = len(images_in(request["messages"]))
        evidence = ASK_FOR_TOKENS if self._backend.managed else {}
        exchange = client.chat(request | evidence, self.timeout.seconds_with(images))
        if evidence and exchange.body:
            exchange = exchange.but(body=with_packed_tokens(exchange.body))
        self._check_open()
        if exchange.status is None and not exchange.timed_out:
            if last_words := self._backend.crash_report():
                exchange = exchange.but(error=f"the server died: {last_words}")
        elif exchange.status == 200 and (changed := self._changes(outages)):
            exchange = exchange.but(error=SERVER_CHANGED + ", ".join(changed))
        noted: Record = {"concurrency": self._limits.concurrency}
        if exchange.status == 500 and (reply := exchange.shareable().reply):
            is_unparsed = reply.finish_reason == UNPARSED
            logged = exchange.server_log or self._backend.unparsed_output()
            noted["server_log"] = logged if is_unparsed else None
        self._note_replica(exchange.replica)
        self._journal.append(Asked(key=key, exchange=exchange.but(**noted)))
        return self._journal.tries(key)

    def _note_replica(self, name: str | None) -> None:
        """Record a replica that joined after preflight, before its first reply."""
        if name and name not in (last := self._journal.sessions[-1]).server.replicas:
            session = last.with_server(replicas=last.server.replicas | self._backend.replicas)
            self._journal.append(Observed(session=session))

    def server_changes(self) -> tuple[list[str], bool]:
        """Say what differs now from preflight's findings, and whether the server answered."""
        last, observed = self._journal.sessions[-1], observe(self._backend.client, self._label)
        now = self._backend.describe(observed)
        session = last.but(model=now.model, server=now.server)
        same_software = observed.software == last.server.observed.software
        return changes_since_preflight(self._journal, session), same_software

    def _changes(self, outages_when_asked: int) -> list[str]:
        """Look for another model, or other settings, on a server that was away."""
        if self._outages == self._outages_checked:
            return []
        changed, answered = self.server_changes()
        # A reply that was under way before the outage says nothing of what came back.
        if answered and not changed:
            self._outages_checked = max(self._outages_checked, outages_when_asked)
        return changed

    def _recover(self, found: Fault) -> None:
        if self._backend.recovers_by_itself:
            return
        with self._server_lock:
            self._check_open()
            if found.cause == "timeout":
                self._wait_until_idle()
            elif found.cause in ("unreachable", "out_of_memory", "loading", "server_error"):
                self._outages += 1
                if found.cause != "server_error" and self._backend.crash_report() is not None:
                    self._restart("it had died")

    def _wait_until_idle(self) -> None:
        # Our own server always tells its state, so silence means that it hangs.
        managed = self._backend.managed
        deadline = time.monotonic() + POLL_SECONDS + (0 if managed else self.timeout.seconds)
        while (busy := is_busy(self._backend.client, self._label)) or (managed and busy is None):
            if time.monotonic() > deadline:
                self.jammed = not self._restart("it stayed busy with an abandoned request")
                return
            self._sleep(POLL_SECONDS)

    def _restart(self, reason: str) -> bool:
        try:
            if not self._backend.restart():
                return False
            text = f"restarted llama-server: {reason}"
        except ServerDidNotStart as error:
            text = without_home(f"could not restart llama-server: {error}")
        self._check_open()
        self._journal.append(Noted(text=text))
        self._on_event(Notice(text))
        return True

    def _sleep(self, seconds: float) -> None:
        self._control.sleep(seconds)
        self._check_open()

    def _check_open(self) -> None:
        if self._closed:
            raise Cancelled
