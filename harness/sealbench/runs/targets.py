"""The server under test: one that sealbench runs, or one that it only talks to."""

import os
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Protocol

from sealbench.endpoint.client import Client
from sealbench.endpoint.inspection import Observation
from sealbench.errors import InputError
from sealbench.events import OnEvent, as_events
from sealbench.results.provenance import Hardware, ModelFacts, ServerBuild, ServerFacts, Session
from sealbench.runs.folder import PROFILE, SERVER_LOG
from sealbench.runs.plan import ManagedModel, Player, RemoteModel
from sealbench.storage import write_atomically
from sealbench.text import without_home
from sealbench_profiles import (
    SYSTEM_CONFIG,
    Device,
    Fit,
    ModelFile,
    ModelSource,
    Placement,
    Server,
    ServerBinary,
    ServerDidNotStart,
    Settings,
    SetupError,
    build_server,
    claim_port,
    fit,
    list_devices,
    observe_machine,
    own_server,
    prepare_model,
    reads_clock,
)

DEFAULT_KEY_VARIABLE = "OPENAI_API_KEY"


class ModelSwapped(ServerDidNotStart):
    """The model's file is no longer the one that was hashed."""


class Target(Protocol):
    @property
    def client(self) -> Client: ...

    def prepare(self) -> None:
        """Check and fetch all that `start` needs. Writes nothing to the run's folder."""

    def start(self) -> None: ...

    def close(self) -> None: ...

    def describe(self, observed: Observation) -> Session:
        """The attempt number is the caller's to set."""

    def crash_report(self) -> str | None:
        """After a dropped connection: the server's last words, if it is known to have died."""

    def restart(self) -> bool:
        """False if that is not in our power."""

    def unparsed_output(self) -> str | None:
        """What the model last wrote that the server could not parse, if its log is ours."""


class ManagedTarget:
    def __init__(self, plan: ManagedModel, label: str, folder: Path, on_event: OnEvent) -> None:
        self._plan, self._label, self._folder = plan, label, folder
        self.date = date.today().isoformat()  # a run that has begun sets its own
        self._progress = as_events(on_event)
        self.for_gpu = plan.profile.for_gpu
        self.settings: Settings = plan.profile.server  # a remedy replaces them
        self._devices: list[Device] = []
        self._running: tuple[Server, Client] | None = None

    @cached_property
    def model(self) -> ModelFile:
        return prepare_model(self._plan.profile.model, self._progress)

    @cached_property
    def _binary(self) -> ServerBinary:
        return own_server(self._plan.server) if self._plan.server else build_server(self._progress)

    @property
    def client(self) -> Client:
        assert self._running
        return self._running[1]

    @property
    def has_template(self) -> bool:
        return bool(self.settings.chat_template or self.model.header.chat_template)

    def prepare(self) -> None:
        claim_port(self._plan.port)
        _ = self.model, self._binary

    def fit(self, settings: Settings | None = None, at_most_mib: int | None = None) -> Fit:
        if not (self._running and self._running[0].running):  # it would count as others' use
            self._devices = list_devices(self._binary.path)
        memory = observe_machine().memory_mib
        return fit(self.model.header, settings or self.settings, self._devices, memory, at_most_mib)

    def placement(self) -> Placement | None:
        assert self._running
        return self._running[0].placement()

    def start(self) -> None:
        self.close()
        self.check_file()
        template = self.settings.chat_template or self.model.header.chat_template
        pinned = self.settings.date or (self.date if reads_clock(template) else None)
        placed = self.fit().settings.changed(date=pinned)
        server = Server(
            self._binary, self.model, placed, self._folder / SERVER_LOG, self._plan.port
        )
        self._running = server, Client(server.url, server.key, server.socket)
        server.start(self._progress)
        self.check_file()  # a load takes minutes
        # A run that had no card must not pin the next one to the CPU.
        as_run = placed if placed.gpu_layers else self.settings.changed(date=pinned)
        profile = self._plan.profile.with_settings(as_run)
        write_atomically(self._folder / PROFILE, profile.as_toml().encode())

    def check_file(self) -> None:
        """Raise unless the file is the one that was hashed. That is quick while it is untouched."""
        try:
            now = prepare_model(ModelSource(path=self.model.path), self._progress).sha256
        except (SetupError, OSError) as error:
            raise ModelSwapped(f"{self.model.path.name} can no longer be read: {error}") from error
        if now != self.model.sha256:
            name = self.model.path.name
            raise ModelSwapped(f"{name} had SHA256 {self.model.sha256}, and now has {now}")

    def close(self) -> None:
        if self._running:
            self._running[0].stop()

    def describe(self, observed: Observation) -> Session:
        assert self._running
        server = self._running[0]
        machine = observe_machine()
        config = SYSTEM_CONFIG.read_text(errors="replace") if SYSTEM_CONFIG.is_file() else None
        return Session(
            attempt=1,
            hardware=Hardware(harness=machine, server=machine),
            model=_model_facts(self._label, self.model, observed),
            server=ServerFacts(
                managed=True,
                profile=self._plan.profile.name,
                settings=server.settings,
                flags=server.flags,
                build=ServerBuild(
                    package=self._binary.package,
                    cmake_arguments=list(self._binary.cmake_arguments),
                    code_sha256=server.code_sha256,
                    image=self._binary.image,
                    system_config=None if config is None else _option_names(config),
                ),
                placement=server.placement(),
                observed=observed,
            ),
        )

    def crash_report(self) -> str | None:
        assert self._running
        server = self._running[0]
        return server.log_errors() if server.has_ended(within=2) else None

    def restart(self) -> bool:
        assert self._running
        self.check_file()
        self._running[0].start(self._progress)
        self.check_file()
        return True

    def unparsed_output(self) -> str | None:
        assert self._running
        return self._running[0].unparsed_output()


def _model_facts(
    label: str, model: ModelFile | None, observed: Observation, stated: bool = False
) -> ModelFacts:
    label = without_home(label)
    if model is None:
        return ModelFacts(label=label, file=observed.model_file, quantization=observed.quantization)
    return ModelFacts(
        label=label,
        file=model.path.name,
        sha256=model.sha256,
        stated_by_operator=stated,
        bytes=model.size,
        quantization=model.header.quantization or observed.quantization,
        architecture=model.header.architecture,
        source=None if model.source.path else model.source.model_dump(exclude_defaults=True),
    )


def _option_names(config: str) -> list[str]:
    """The values stay out of the bundle: one may be a key."""
    return [line.partition("=")[0].strip() for line in config.splitlines() if "=" in line]


class RemoteTarget:
    def __init__(self, plan: RemoteModel, label: str, on_event: OnEvent) -> None:
        self._plan, self._label, self._on_event = plan, label, on_event
        self.stated: ModelFile | None = None
        self._client: Client | None = None

    @property
    def client(self) -> Client:
        assert self._client
        return self._client

    def prepare(self) -> None:
        plan = self._plan
        variable = plan.key_variable or DEFAULT_KEY_VARIABLE
        key = "" if plan.keyless else os.environ.get(variable, "").strip()
        if plan.key_variable and not key:
            # Not quoted, in case the key itself was given in place of its variable.
            raise InputError("The variable that --key-variable names is not set. Export it.")
        if not (key.isascii() and key.isprintable()):
            raise InputError(f"{variable} holds a character that no key has. Export it again.")
        self._client = Client(plan.url, key)
        if plan.model_file:
            self.stated = prepare_model(
                ModelSource(path=plan.model_file), as_events(self._on_event)
            )

    def start(self) -> None:
        pass

    def close(self) -> None:
        if self._client:
            self._client.close()

    def describe(self, observed: Observation) -> Session:
        return Session(
            attempt=1,
            hardware=Hardware(harness=observe_machine()),
            model=_model_facts(self._label, self.stated, observed, stated=True),
            server=ServerFacts(url=self._plan.url, observed=observed),
        )

    def crash_report(self) -> str | None:
        return None

    def restart(self) -> bool:
        return False

    def unparsed_output(self) -> str | None:
        return None


def make_target(plan: Player, folder: Path, on_event: OnEvent) -> Target:
    if isinstance(plan.model, ManagedModel):
        asked = plan.model.profile.model_copy(update={"request": plan.request.settings})
        model = plan.model.model_copy(update={"profile": asked})  # so as-run.toml has them
        return ManagedTarget(model, plan.label, folder, on_event)
    return RemoteTarget(plan.model, plan.label, on_event)
