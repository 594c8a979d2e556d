"""A managed model whose servers are on a cluster. The run itself stays on this machine."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from sealbench.base.errors import InputError
from sealbench.base.faults import Fault, Role, fault
from sealbench.base.progress import OnStatus
from sealbench.base.storage import Record
from sealbench.base.text import count_of
from sealbench.endpoint.client import Client
from sealbench.endpoint.exchange import Exchange
from sealbench.endpoint.inspection import Observation
from sealbench.records.gates import Check, check_of
from sealbench.records.plan import ManagedModel
from sealbench.records.provenance import ReplicaFacts, Session
from sealbench.run.backends import model_facts
from sealbench.run.cluster.agreement import Agreement
from sealbench.run.cluster.connection import Actor, Cluster
from sealbench.run.cluster.node import ReplicaServer, Report
from sealbench.run.cluster.replicas import ReplicaSet
from sealbench.run.managed import ManagedBackend, ServerHost
from sealbench.run.slots import Demand
from sealbench_profiles import Fit, Profile, observe_machine


class ClusterHost(ServerHost):
    """Holds the replicas of one model, until another model is wanted or the work ends."""

    def __init__(self, folder: Path, cluster: Cluster, most: int | None) -> None:
        super().__init__(folder)
        self.cluster, self._most = cluster, most
        self.replicas: ReplicaSet | None = None

    def for_folder(self, folder: Path) -> ServerHost:
        return ClusterHost(folder, self.cluster, self._most)

    def open(self) -> None:
        self.cluster.join()

    def backend(
        self, model: ManagedModel, label: str, role: Role, sees: bool, on_event: OnStatus
    ) -> ManagedBackend:
        return ClusterBackend(model, label, role, sees, self, on_event)

    def start(
        self,
        model: ManagedModel,
        label: str,
        demand: Demand,
        agreement: Agreement,
        log: Path,
        on_event: OnStatus,
    ) -> ReplicaSet:
        def load(actor: Actor) -> Report:
            self.cluster.check_authenticated()  # a machine may have joined since
            report: Report = actor.call("serve", model, label, demand)
            return report

        self.stop()
        actors = self.cluster.start_actors(ReplicaServer, self._most, model.backend != "cpu")
        self.replicas, self._log = ReplicaSet(actors, load, agreement, on_event), log
        self.replicas.start()
        return self.replicas

    def stop(self) -> None:
        replicas, self.replicas, self.serving = self.replicas, None, None
        if replicas and (logs := replicas.stop()):
            self._log.parent.mkdir(exist_ok=True)
            with self._log.open("ab") as file:
                file.writelines(b"Replica %s:\n%s" % (n.encode(), log) for n, log in logs.items())

    def close(self) -> None:
        try:
            self.stop()
        finally:
            self.cluster.leave()


class ClusterBackend(ManagedBackend):
    """The model's file is hashed here too, and each replica must have the same."""

    recovers_by_itself = True
    _host: ClusterHost
    _agreement: Agreement | None = None

    def __init__(
        self,
        model: ManagedModel,
        label: str,
        role: Role,
        sees: bool,
        host: ClusterHost,
        on_event: OnStatus,
    ) -> None:
        super().__init__(model, label, role, sees, host, on_event)
        self._on_event = on_event

    def prepare(self) -> None:
        if self._model.port:
            raise InputError("A replica's server has no port on this machine. Leave out --port.")
        self._host.open()
        _ = self.file

    def checks_before_start(self) -> Iterator[Check]:
        self._agreement = None  # a fix may have changed the settings
        yield from self._projector_checks()

    def start(self) -> Fault | None:
        host, replicas = self._host, self._host.replicas
        if replicas is None or host.serving != self._wanted:
            projector = self.file.projector
            agreement = self._agreement or Agreement(
                self.file.sha256, projector.sha256 if projector else None
            )
            demand = replace(self.demand, prompt_tokens=None)  # so that all serve alike
            replicas = host.start(
                self._pinned, self._label, demand, agreement, self._log, self._on_event
            )
            host.serving = self._wanted
        self._replicas, self._agreement = replicas, replicas.agreement
        if not replicas.facts:
            host.stop()
            unplaced = "Ray placed none: the cluster has no free GPU or machine"
            return self._refusal() or fault("replica_refused", unplaced)
        self.client = _ClusterClient(replicas)
        return None

    @property
    def replicas(self) -> dict[str, ReplicaFacts]:
        return self._replicas.facts

    @property
    def servers(self) -> int:
        return max(len(self._replicas.in_state("serving")), 1)

    def capacity(self) -> int:
        return max(self._replicas.slots, 1)

    def make_room_for(self, prompt_tokens: int) -> bool:
        return False  # a replica's slots are whole

    def as_run(self) -> Profile:
        return self._model.profile.with_settings(self._dated)

    def checks_after_start(self) -> Iterator[Check]:
        serving, wanted = self._replicas.in_state("serving"), len(self._replicas.replicas)
        if refused := self._refusal():
            evidence = f"{len(serving)} of {wanted} are serving; {refused.evidence}"
            yield check_of("replicas", fault("replica_refused", evidence))
            return
        facts = [self.replicas[replica.place.name] for replica in serving]
        on_gpu = sum(bool(each.placement and each.placement.gpu_layers) for each in facts)
        evidence = f"{count_of(len(serving), 'replica')} with the same model, build and settings"
        evidence += f", {on_gpu} on a GPU" if on_gpu else ", on the CPU"
        if unplaced := wanted - len(serving):
            evidence += f"; {unplaced} more will join once Ray finds room"
        slow = on_gpu < len(serving) and (on_gpu > 0 or self._model.profile.for_gpu)
        yield Check(name="replicas", passed=True, evidence=evidence, warning=slow or unplaced > 0)

    def describe(self, observed: Observation) -> Session:
        reference = self._replicas.agreement.reference
        assert reference
        hardware = reference.hardware.but(harness=observe_machine())
        session = reference.but(
            hardware=hardware, model=model_facts(self._label, self.file, observed)
        )
        return session.with_server(replicas=self.replicas)

    def file_fault(self) -> Fault | None:
        return self._replicas.check()

    def fit(self) -> Fit:
        placed = self._tightest.fit
        assert placed
        return placed

    def lighter_fit(self) -> Fit | None:
        return self._tightest.lighter_fit

    def crash_report(self) -> str | None:
        return None

    def unparsed_output(self) -> str | None:
        return None

    @property
    def _pinned(self) -> ManagedModel:
        """The model as the nodes are to fetch it: at the revision that this machine has."""
        projector = self.file.projector
        source = self.file.source.model_copy(update={"projector": projector and projector.source})
        return self._model.but(profile=self.as_run().model_copy(update={"model": source}))

    @property
    def _tightest(self) -> Report:
        """The report of a replica that failed to load, or else of the one with least room."""
        reports = (replica.report for replica in self._replicas.replicas if replica.report.fit)
        return min(reports, key=lambda r: (not r.failed, r.fit and r.fit.estimate.gpu_mib))

    def _refusal(self) -> Fault | None:
        for replica in self._replicas.in_state("refused"):
            assert replica.report.failed
            return replica.report.failed.prefixed(f"replica {replica.place.name}: ")
        return None


class _ClusterClient(Client):
    """Sends through the replicas' own clients, and so has no connection itself."""

    def __init__(self, replicas: ReplicaSet) -> None:
        self._replicas = replicas

    def close(self) -> None:
        pass

    def chat(self, request: Record, timeout: float) -> Exchange:
        return self._replicas.chat(request, timeout)

    def look_up(self, path: str, request: Record | None = None) -> Any:
        return self._replicas.look_up(path, request)
