"""One replica, on its node. Its llama-server stays on loopback, and requests come through Ray."""

import tempfile
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from sealbench.base.faults import Fault, fault
from sealbench.base.progress import ignore_events
from sealbench.base.storage import Record
from sealbench.base.text import without_home
from sealbench.endpoint.distortion import has_words
from sealbench.endpoint.exchange import Exchange
from sealbench.endpoint.inspection import is_busy, observe
from sealbench.endpoint.messages import user_says
from sealbench.records.folder import SERVER_LOG
from sealbench.records.plan import ManagedModel
from sealbench.records.provenance import Session
from sealbench.run.cluster.connection import Place, own_place
from sealbench.run.managed import ManagedBackend, ServerHost
from sealbench.run.probes import SENTENCE_PROMPT
from sealbench.run.slots import Demand
from sealbench_profiles import Fit, SetupError

LOG_TAIL_BYTES = 1024**2
PROBE_SECONDS = 300
_PROBE = {"messages": [user_says(SENTENCE_PROMPT)], "temperature": 0, "max_tokens": 24}


@dataclass(frozen=True)
class Report:
    """What came of loading a model on one node."""

    failed: Fault | None = None
    session: Session | None = None
    writes_words: bool = False
    fit: Fit | None = None  # with the next, for the fix of a shortage of memory
    lighter_fit: Fit | None = None


class ReplicaServer:
    """The managed server of a single machine, as a Ray actor. Many threads call it at once."""

    _backend: ManagedBackend  # once a model has loaded

    def __init__(self) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="sealbench-replica-")
        self._host = ServerHost(Path(self._folder.name))

    def identify(self) -> tuple[str, Place]:
        return version("sealbench"), own_place()

    def serve(self, model: ManagedModel, label: str, demand: Demand) -> Report:
        """Load the model, unless it is loaded and has a slot free."""
        if self.is_serving() and is_busy(self._backend.client, label) is not False:
            self._host.stop()  # it hangs on a request that was abandoned
        backend = ManagedBackend(
            model, label, "model", bool(model.profile.model.projector), self._host, ignore_events
        )
        backend.demand = demand
        try:
            backend.prepare()
            failed = next((c.fault for c in backend.checks_before_start() if c.fault), None)
            fits = backend.fit(), backend.lighter_fit()
            if failed := failed or backend.start():
                return Report(failed, None, False, *fits)
        except (SetupError, OSError) as error:
            return Report(fault("replica_refused", without_home(str(error))))
        self._backend = backend
        session = backend.describe(observe(backend.client, label))
        session = session.with_server(concurrency=backend.capacity())
        self._wrote_words = bool(self._writes_words())
        if not self.is_serving():
            died = f"llama-server died at its first request: {backend.crash_report()}"
            return Report(fault("did_not_start", died), None, False, *fits)
        return Report(None, session, self._wrote_words, *fits)

    def is_serving(self) -> bool:
        return hasattr(self, "_backend") and bool(self._host.server and self._host.server.running)

    def chat(self, request: Record, timeout: float) -> Exchange:
        backend = self._backend
        exchange = backend.client.chat(request, timeout)
        if exchange.status is None and not exchange.timed_out:
            if last_words := backend.crash_report():
                return exchange.but(error=f"the server died: {last_words}")
        elif exchange.status == 500 and exchange.shareable().reply:  # it could not parse that
            return exchange.but(server_log=backend.unparsed_output())
        return exchange

    def look_up(self, path: str, request: Record | None) -> Any:
        return self._backend.client.look_up(path, request)

    def check(self) -> Fault | None:
        """Check that it is as it was loaded. A run's own probe reaches only one replica."""
        if self._wrote_words and self._writes_words() is False:
            return fault("went_bad", "it wrote words when it was loaded, and no longer does")
        return self._backend.file_fault()

    def stop(self) -> bytes:
        """End the server, and give the end of its log."""
        self._host.stop()
        with self._folder:
            log = self._host.folder / SERVER_LOG
            return log.read_bytes()[-LOG_TAIL_BYTES:] if log.exists() else b""

    def _writes_words(self) -> bool | None:
        """Ask a short probe, since a faulty GPU or driver repeats one token. None: no reply."""
        reply = self._backend.client.chat(_PROBE, PROBE_SECONDS).shareable().reply
        return has_words(reply.reasoning + reply.final_text) if reply else None
