"""Sends requests with bounded retries. Each try is in the journal before it is examined."""

import math
import threading
import time
from functools import partial

from sealbench.base.errors import Cancelled
from sealbench.base.faults import Fault
from sealbench.base.progress import Notice, Progress
from sealbench.base.storage import Record
from sealbench.base.text import duration, without_home
from sealbench.endpoint.acceptance import SERVER_CHANGED, TRANSIENT, Expected, accept
from sealbench.endpoint.exchange import Exchange
from sealbench.endpoint.inspection import is_busy, observe, slots_at_work
from sealbench.endpoint.messages import images_in
from sealbench.endpoint.reply import UNPARSED, Reply
from sealbench.endpoint.timeout import AdaptiveTimeout
from sealbench.endpoint.token_ids import ASK_FOR_TOKENS, with_packed_tokens
from sealbench.records.journal import PROBE, Asked, Journal, Noted, Observed
from sealbench.records.plan import MAX_CONCURRENCY
from sealbench.run.attempts import changes_since_preflight
from sealbench.run.backends import Backend
from sealbench.run.control import TICK_SECONDS, Context
from sealbench.run.throttle import Lane, Throttle
from sealbench_profiles import ServerDidNotStart

LOADING_SECONDS = 600
MAX_WAIT_SECONDS = 900
MAX_BACKOFF_SECONDS = 30
# Asking llama-server for its slots more often stops it from noticing that a client has left.
POLL_SECONDS = 2
READING_SPEEDUP = 20  # about how many prompt tokens cost as much as a written one
CROWDED = ("rate_limited", "cache_full")
STRAINED = ("server_error", "proxy_cut", "unreachable")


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
        self._outages = self._outages_checked = self._restarts = 0
        self._throttle = Throttle(self.known_capacity)
        self._sent: set[Lane] = set()  # those that the server has now

    @property
    def at_once(self) -> int:
        """How many requests to keep in flight now."""
        return self._throttle.limit

    def known_capacity(self) -> int | None:
        """Give what the user, our own server or the endpoint says. None: it is searched for."""
        sessions = self._journal.sessions
        revealed = sessions[-1].server.observed.slots if sessions else None
        known = self._backend.capacity() or self._limits.concurrency
        known = known or (revealed and min(revealed, MAX_CONCURRENCY))
        if known and not self._limits.concurrency:
            return min(known, (self.timeout.most_at_once or known) * self._backend.servers)
        return known or None

    def close(self) -> None:
        """Have the requests that are still under way end with no trace."""
        self._closed = True

    def ask(self, key: str, request: Record, title: str) -> Reply | Fault:
        """Send a request until it is answered or its tries are spent. `key` files it."""
        failures, began = 0, time.monotonic()
        while True:
            # A rest keeps its lane, or the next request would only meet the same refusal.
            with self._throttle.lane(partial(self._sleep, 0)) as lane:
                restarts = self._restarts
                (*earlier, exchange), journal = self._try(key, request, lane), self._journal
                read = journal.sessions[-1].server.learned.tokens_read
                outcome = accept(exchange, request, Expected(journal.served_model, read), earlier)
                if isinstance(outcome, Reply):
                    self._learn(key, outcome, exchange, lane)
                    return outcome
                self._recover(outcome, restarts)
                if outcome.cause == "loading" and time.monotonic() - began < LOADING_SECONDS:
                    self._on_event(Progress("Waiting for the server to load its model"))
                    self._rest(min(exchange.retry_after or POLL_SECONDS, MAX_BACKOFF_SECONDS))
                    continue
                crowded = outcome.cause in CROWDED and lane.peak > 1  # which is our own doing
                if crowded or self._shows_strain(outcome, failures):
                    self._throttle.strained(lane)
                failures += not crowded
                wait = exchange.retry_after
                if wait is None:
                    wait = min(0.5 * 2 ** max(failures - 1, 0), MAX_BACKOFF_SECONDS)
                spent = failures >= self._limits.tries or wait > MAX_WAIT_SECONDS
                # A server that hangs takes all of its requests along, and most are not at fault.
                hung = outcome.cause == "timeout" and self._restarts != restarts
                bystander = hung and lane.peak > 1 and failures == 1
                if spent or not (bystander or outcome.cause in TRANSIENT):
                    return outcome
                again = f"trying again in {duration(wait)}"
                self._on_event(Notice(f"{title}: {outcome.evidence}; {again}"))
                self._rest(wait)

    def _shows_strain(self, found: Fault, failures: int) -> bool:
        """A request that keeps failing may be at fault itself, unless it takes the server along."""
        if self._backend.managed:
            return found.cause == "unreachable" and not self._backend.recovers_by_itself
        queued = found.cause == "timeout" and self.known_capacity() is None
        return not failures and (queued or found.cause in STRAINED)

    def _learn(self, key: str, reply: Reply, exchange: Exchange, lane: Lane) -> None:
        self.timeout.learn(reply, exchange.seconds, self._for_each_server(lane.peak))
        if not key.startswith(PROBE):
            written = reply.completion_tokens or len(reply.reasoning + reply.final_text) / 4
            work = 1 + written + (reply.prompt_tokens or 0) / READING_SPEEDUP
            self._throttle.answered(lane, work, exchange.seconds)

    def _for_each_server(self, requests: int) -> int:
        """Only the requests on the same server slow each other down."""
        return math.ceil(requests / self._backend.servers)

    def _rest(self, seconds: float) -> None:
        self._sleep(seconds)
        while self._control.paused:
            self._sleep(TICK_SECONDS)

    def _try(self, key: str, request: Record, lane: Lane) -> list[Exchange]:
        with self._server_lock:  # wait out a restart
            client, outages = self._backend.client, self._outages
        images = len(images_in(request["messages"]))
        evidence = ASK_FOR_TOKENS if self._backend.managed else {}
        self.timeout.at_once = self._for_each_server(self.at_once)
        self._sent.add(lane)
        exchange = client.chat(evidence | request, self.timeout.seconds_with(images))
        self._sent.discard(lane)
        if evidence and exchange.body:
            exchange = exchange.but(body=with_packed_tokens(exchange.body))
        self._check_open()
        if exchange.status is None and not exchange.timed_out:
            if last_words := self._backend.crash_report():
                exchange = exchange.but(error=f"the server died: {last_words}")
        elif exchange.status == 200 and (changed := self._changes(outages)):
            exchange = exchange.but(error=SERVER_CHANGED + ", ".join(changed))
        noted: Record = {"concurrency": self._for_each_server(lane.peak)}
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

    def _recover(self, found: Fault, restarts_when_asked: int) -> None:
        if self._backend.recovers_by_itself:
            return
        shared = found.cause == "timeout" and self.at_once > 1
        if shared and self._goes_on_without_stuck_slots():
            return
        with self._server_lock:
            self._check_open()
            if self._restarts != restarts_when_asked:  # another request has seen to it
                return
            if shared and self._backend.managed:
                self._restart("it hung, or all of its slots stayed busy with abandoned requests")
            elif found.cause == "timeout":
                self._wait_until_idle()
            elif found.cause in ("unreachable", "out_of_memory", "loading", "server_error"):
                self._outages += 1
                if found.cause != "server_error" and self._backend.crash_report() is not None:
                    self._restart("it had died")

    def _goes_on_without_stuck_slots(self) -> bool:
        """Count the slots that work for nobody, and leave them out. False if none is left."""
        if slots_at_work(self._backend.client, self._label) is None:
            return not self._backend.managed
        self._sleep(POLL_SECONDS)  # a sound server has dropped the request by then
        ours, slots = set(self._sent), slots_at_work(self._backend.client, self._label) or []
        stuck = max(sum(slots) - len(ours | self._sent), 0)
        if stuck > self._throttle.stuck and stuck < len(slots):
            text = (
                f"{stuck} of {len(slots)} slots stay busy with abandoned requests; the rest go on"
            )
            self._journal.append(Noted(text=text))
            self._on_event(Notice(text))
        self._throttle.stuck = stuck
        return stuck < len(slots)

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
            self._restarts, self._throttle.stuck = self._restarts + 1, 0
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
