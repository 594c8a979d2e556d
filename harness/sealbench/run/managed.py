"""The llama-server that sealbench starts. One runs at a time, and it can outlive a suite."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from functools import cached_property, partial
from pathlib import Path

from sealbench.base.faults import Fault, Role, fault
from sealbench.base.progress import OnStatus, as_events
from sealbench.base.text import without_home
from sealbench.endpoint.acceptance import says_out_of_memory
from sealbench.endpoint.inspection import Observation
from sealbench.records.folder import SERVER_LOG
from sealbench.records.gates import Check, check_of, unknown
from sealbench.records.plan import ManagedModel
from sealbench.records.provenance import Hardware, ServerBuild, ServerFacts, Session
from sealbench.run.backends import Backend, model_facts
from sealbench.run.memory import busy_fault, memory_check
from sealbench.run.slot_client import SlotClient
from sealbench.run.slots import TEMPLATE_TOKENS, Demand, Throughput, covers, paying_slots
from sealbench_profiles import (
    SYSTEM_CONFIG,
    Device,
    Fit,
    LockRefused,
    ModelFile,
    ModelSource,
    Profile,
    Server,
    ServerBinary,
    ServerDidNotStart,
    Settings,
    SetupError,
    Vision,
    available_memory_mib,
    build_server,
    check_gpu_found,
    claim_port,
    fit,
    lighter_fit,
    list_devices,
    most_slots,
    observe_machine,
    own_server,
    prepare_model,
    read_vision,
    reads_clock,
    remember_model,
)

PLACING = {"gpu_layers", "cpu_expert_layers", "threads", "cache_type"}  # they change the speed


class ServerHost:
    """Holds the one server that has the GPU, until another model is wanted or the work ends."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder  # of the whole run, where the servers log
        self.server: Server | None = None
        self.serving: object = None  # equal for two backends that would start the same server
        self.measured: dict[object, Throughput] = {}
        self._room: tuple[list[Device], int] = [], 0

    def for_folder(self, folder: Path) -> "ServerHost":
        """Make another host in the same place, whose servers log in `folder`."""
        return ServerHost(folder)

    def open(self) -> None:
        """Raise if servers cannot be started here at all."""

    def backend(
        self, model: ManagedModel, label: str, role: Role, sees: bool, on_event: OnStatus
    ) -> "ManagedBackend":
        return ManagedBackend(model, label, role, sees, self, on_event)

    def room(self, binary: ServerBinary) -> tuple[list[Device], int]:
        """Give the GPUs and the available system memory, as they are without our server."""
        if not (self.server and self.server.running):
            self._room = list_devices(binary.path), available_memory_mib()
            check_gpu_found(binary, self._room[0])
        return self._room

    def stop(self) -> None:
        server, self.server, self.serving = self.server, None, None
        if server:
            server.stop()

    def close(self) -> None:
        self.stop()


class _ModelSwapped(ServerDidNotStart):
    """The model's file is no longer the one that was hashed."""


class ManagedBackend(Backend):
    """A profile's model, on the host's server."""

    managed = True
    _server: Server  # once it has started

    def __init__(
        self,
        model: ManagedModel,
        label: str,
        role: Role,
        sees: bool,
        host: ServerHost,
        on_event: OnStatus,
    ) -> None:
        """`sees` says that it will be shown images. Otherwise a projector only takes memory."""
        self.settings: Settings = model.profile.server  # a fix replaces them
        self.date = date.today().isoformat()  # a run that has begun sets its own
        self.demand = Demand(self.settings.slots)  # preflight sets the suite's
        self._model, self._label, self._host = model, label, host
        self._source = (model.profile if sees else model.profile.with_projector(None)).model
        self._sees, self._takes_busy_gpu = sees, False
        self._log = host.folder / ("" if role == "model" else role) / SERVER_LOG
        self._progress = as_events(on_event)

    @cached_property
    def file(self) -> ModelFile:
        remember_model(file := prepare_model(self._source, self._progress))
        return file

    @property
    def _files(self) -> list[ModelFile]:
        return [self.file, *filter(None, [self.file.projector])]

    @cached_property
    def _vision(self) -> Vision | None:
        return read_vision(self.file.projector.path) if self.file.projector else None

    @cached_property
    def _binary(self) -> ServerBinary:
        own = self._model.server
        return own_server(own) if own else build_server(self._progress, self._model.backend)

    @property
    def _dated(self) -> Settings:
        template = self.settings.chat_template or self.file.header.chat_template
        pinned = self.settings.date or (self.date if reads_clock(template) else None)
        return self.settings.changed(date=pinned)

    @property
    def _wanted(self) -> object:
        model, hashes = self._model, [file.sha256 for file in self._files]
        return self._source, hashes, model.server, model.backend, model.port, self._dated

    @property
    def declares_thinking(self) -> bool:
        return bool(self.settings.thinks)

    def prepare(self) -> None:
        if self._host.server is None:  # or the port may be taken by our own
            claim_port(self._model.port)
        if self._source.repository:  # a toolchain must fail before the download
            _ = self._binary
        _ = self.file, self._binary

    def fit(self) -> Fit:
        room = self._host.room(self._binary)
        return fit(self.file.header, self._sized(), *room, vision=self._vision)

    def lighter_fit(self) -> Fit | None:
        """Give the next placement to try. Slots that nobody asked for go before any layer."""
        room, header = self._host.room(self._binary), self.file.header
        if self.demand.concurrency:
            return lighter_fit(header, self._sized(), *room, vision=self._vision)
        one = fit(header, self.settings, *room, vision=self._vision)
        if self.fit().estimate.gpu_mib > one.estimate.gpu_mib:
            return one
        return lighter_fit(header, self.settings, *room, vision=self._vision)

    def capacity(self) -> int:
        return self.demand.concurrency or self.demand.in_even_rounds(
            paying_slots(self._throughput.speeds, self._server.settings.slots)
        )

    def make_room_for(self, prompt_tokens: int) -> bool:
        """Take the server's own count of the longest prompt. True if it needs larger slots."""
        if self.demand.prompt_tokens is None or self.demand.concurrency == 1:
            return False
        counted = replace(self.demand, prompt_tokens=prompt_tokens - TEMPLATE_TOKENS)
        if (counted.slot_context(self.settings) or self.settings.context) <= self._slot_size:
            return False
        self.demand = replace(self.demand, prompt_tokens=prompt_tokens)
        return True

    @property
    def _slot_size(self) -> int:
        return self._server.settings.slot_size

    def _sized(self) -> Settings:
        room = self._host.room(self._binary)

        def fitting(settings: Settings) -> int:
            return most_slots(self.file.header, settings, *room, vision=self._vision)

        known = {} if self.demand.concurrency else self._throughput.speeds
        return self.demand.sized(self.settings, fitting, known)

    @property
    def _throughput(self) -> Throughput:
        placing = self.settings.model_dump_json(include=PLACING)
        key, measured = (self.file.sha256, placing, self._binary), self._host.measured
        if key not in measured:
            measured[key] = Throughput(*key, observe_machine())
        return measured[key]

    def _projector_checks(self) -> Iterator[Check]:
        if self._sees and not self.file.projector:
            evidence = "the suite shows images, and the model has no vision projector"
            yield check_of("projector", fault("no_images", evidence))

    def checks_before_start(self) -> Iterator[Check]:
        yield from self._projector_checks()
        self._make_room()
        placed = self.fit()
        # A start follows a failed check only if it is forced.
        self._takes_busy_gpu = placed.busy is not None
        yield memory_check(placed)

    def start(self) -> Fault | None:
        self._make_room()
        host, loads = self._host, self._host.server is None
        try:
            if host.server is None:
                fitted = self.fit()  # the GPU may have filled since preflight
                if (busy := busy_fault(fitted)) and not self._takes_busy_gpu:
                    return busy
                placed = fitted.settings.changed(date=self._dated.date)
                self._log.parent.mkdir(exist_ok=True)
                host.server = Server(self._binary, self.file, placed, self._log, self._model.port)
                self._load(host.server)
                host.serving = self._wanted
        except ServerDidNotStart as error:
            host.stop()
            return start_fault(error)
        server, slots, throughput = host.server, host.server.settings.slots, self._throughput
        if server is not getattr(self, "_server", None):  # or the client knows its slots already
            self._server = server
            self._slot_client = SlotClient(server.url, server.key, server.socket, slots)
            self.client = self._slot_client
        if loads and not self.demand.concurrency and not covers(throughput.speeds, slots):
            measuring = partial(self._progress, "Measuring how many slots pay (once)", 0, None)
            throughput.measure(self.client, slots, measuring)
        return None

    def as_run(self) -> Profile:
        """Give the profile that would start this very server again."""
        placed = self._server.settings
        # A run that had no GPU must not pin the next one to the CPU.
        settings = placed if placed.gpu_layers else self._dated
        return self._model.profile.with_settings(settings.with_one_slot())

    def checks_after_start(self) -> Iterator[Check]:
        placement = self._server.placement()
        if placement is None:
            yield unknown("device", "where it put the model")
        elif placement.gpu_layers:
            evidence = f"{placement.gpu_layers} layers take {placement.gpu_mib} MiB of the GPU"
            yield check_of("device", None, evidence)
        elif self._model.profile.for_gpu or observe_machine().cards:
            slow = "the model is on the CPU, not a GPU, and will be slow: see `sealbench doctor`"
            yield Check(name="device", passed=True, evidence=slow, warning=True)
        else:
            yield check_of(
                "device", None, f"the model takes {placement.system_mib} MiB, on the CPU"
            )

    def identity_check(self, observed: Observation) -> Check:
        hashes = [f"{file.path.name} has SHA256 {file.sha256}" for file in self._files]
        for file, evidence in zip(self._files, hashes, strict=True):
            if file.pinned_sha256 not in (None, file.sha256):
                evidence += f", but {file.pinned_sha256} is pinned"
                return check_of("model", fault("pin_mismatch", evidence))
        return check_of("model", None, f"{' and '.join(hashes)}, on llama.cpp {observed.build}")

    def has_template(self, observed: Observation) -> bool:
        return bool(self.settings.chat_template or self.file.header.chat_template)

    def file_fault(self) -> Fault | None:
        try:
            self._check_file()
        except _ModelSwapped as error:
            return start_fault(error)
        return None

    def describe(self, observed: Observation) -> Session:
        server, binary, machine = self._server, self._binary, observe_machine()
        config = SYSTEM_CONFIG.read_text(errors="replace") if SYSTEM_CONFIG.is_file() else None
        return Session(
            attempt=1,
            hardware=Hardware(harness=machine, server=machine),
            model=model_facts(self._label, self.file, observed),
            server=ServerFacts(
                managed=True,
                profile=self._model.profile.name,
                settings=server.settings,
                flags=server.flags,
                ggml_variables=server.ggml_variables,
                build=ServerBuild(
                    package=binary.package,
                    cmake_arguments=list(binary.cmake_arguments),
                    code_sha256=server.code_sha256,
                    image=binary.image,
                    backend=binary.backend,
                    toolchain=binary.toolchain,
                    system_config=None if config is None else _option_names(config),
                ),
                placement=server.placement(),
                throughput={} if self.demand.concurrency else self._throughput.speeds,
                observed=observed,
            ),
        )

    def crash_report(self) -> str | None:
        return self._server.log_errors() if self._server.has_ended(within=2) else None

    def restart(self) -> bool:
        try:
            self._load(self._server)
            self._slot_client.reset()
        finally:
            if self._host.server is not self._server:  # the run ended meanwhile
                self._server.stop()
        return True

    def unparsed_output(self) -> str | None:
        return self._server.unparsed_output()

    def _make_room(self) -> None:
        """Stop the host's server, unless it is running and is just the one that is wanted."""
        if (server := self._host.server) and not (
            self._host.serving == self._wanted and server.running and self._suits(server.settings)
        ):
            self._host.stop()

    def _suits(self, running: Settings) -> bool:
        """Another suite's slots will do, unless they are too small or far too few."""
        wanted, needed = self._sized(), self.demand.slot_context(self.settings)
        enough = running.slot_size >= (needed or self.settings.context)
        return enough and running.slots >= wanted.slots / 2

    def _load(self, server: Server) -> None:
        self._check_file()
        server.start(self._progress)
        self._check_file()  # a load takes minutes

    def _check_file(self) -> None:
        """Raise unless each file is the one that was hashed. That is quick for an untouched one."""
        for file in self._files:
            try:
                now = prepare_model(ModelSource(path=file.path), self._progress).sha256
            except (SetupError, OSError) as error:
                raise _ModelSwapped(f"{file.path.name} can no longer be read: {error}") from error
            if now != file.sha256:
                raise _ModelSwapped(f"{file.path.name} had SHA256 {file.sha256}, and now has {now}")


def start_fault(error: ServerDidNotStart) -> Fault:
    cause = "out_of_memory" if says_out_of_memory(str(error)) else "did_not_start"
    cause = "model_changed" if isinstance(error, _ModelSwapped) else cause
    cause = "lock_refused" if isinstance(error, LockRefused) else cause
    return fault(cause, without_home(str(error)))


def _option_names(config: str) -> list[str]:
    """The values stay out of the bundle: one may be a key."""
    return [line.partition("=")[0].strip() for line in config.splitlines() if "=" in line]
