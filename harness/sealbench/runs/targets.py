"""The server under test: one that sealbench runs, or one that it only talks to."""

import os
from pathlib import Path
from typing import Protocol

from sealbench.endpoint.client import Client
from sealbench.endpoint.inspection import Observation
from sealbench.errors import InputError
from sealbench.events import OnEvent, Progress
from sealbench.results.provenance import Hardware, ModelFacts, ServerBuild, ServerFacts, Session
from sealbench.runs.folder import SERVER_LOG
from sealbench.runs.plan import ManagedModel, Plan, RemoteModel
from sealbench.text import without_home
from sealbench_profiles import (
    SYSTEM_CONFIG,
    ModelFile,
    Server,
    Settings,
    build_server,
    claim_port,
    observe_machine,
    own_server,
    prepare_model,
)

DEFAULT_KEY_VARIABLE = "OPENAI_API_KEY"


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


class ManagedTarget:
    def __init__(self, plan: ManagedModel, label: str, folder: Path, on_event: OnEvent) -> None:
        self._plan, self._label, self._log_path = plan, label, folder / SERVER_LOG
        self._on_event = on_event
        self.settings: Settings = plan.profile.server
        self._running: tuple[Server, Client] | None = None

    def prepare(self) -> None:
        claim_port(self._plan.port)
        own = own_server(self._plan.server) if self._plan.server else None
        self.model: ModelFile = prepare_model(self._plan.profile.model, self._progress)
        self._binary = own or build_server(self._progress)

    @property
    def client(self) -> Client:
        assert self._running
        return self._running[1]

    @property
    def has_template(self) -> bool:
        return bool(self.model.header.chat_template)

    def start(self) -> None:
        self.close()
        server = Server(self._binary, self.model, self.settings, self._log_path, self._plan.port)
        self._running = server, Client(server.url, server.key)
        server.start(self._progress)

    def close(self) -> None:
        if self._running:
            self._running[0].stop()

    def describe(self, observed: Observation) -> Session:
        assert self._running
        server, model, source = self._running[0], self.model, self._plan.profile.model
        machine = observe_machine()
        config = SYSTEM_CONFIG.read_text(errors="replace") if SYSTEM_CONFIG.is_file() else None
        return Session(
            attempt=1,
            hardware=Hardware(harness=machine, server=machine),
            model=ModelFacts(
                label=without_home(self._label),
                file=model.path.name,
                sha256=model.sha256,
                bytes=model.size,
                quantization=model.header.quantization or observed.quantization,
                architecture=model.header.architecture,
                source=None if source.path else source.model_dump(exclude_defaults=True),
            ),
            server=ServerFacts(
                managed=True,
                profile=self._plan.profile.name,
                settings=self.settings,
                flags=server.flags,
                build=ServerBuild(
                    package=self._binary.package,
                    cmake_arguments=list(self._binary.cmake_arguments),
                    code_sha256=server.code_sha256(),
                    system_config=None if config is None else _option_names(config),
                ),
                observed=observed,
            ),
        )

    def crash_report(self) -> str | None:
        assert self._running
        server = self._running[0]
        return server.log_errors() if server.has_ended(within=2) else None

    def restart(self) -> bool:
        assert self._running
        self._running[0].start(self._progress)
        return True

    def _progress(self, task: str, done: int, total: int | None) -> None:
        self._on_event(Progress(task, done, total))


def _option_names(config: str) -> list[str]:
    """The values stay out of the bundle: one may be a key."""
    return [line.partition("=")[0].strip() for line in config.splitlines() if "=" in line]


class RemoteTarget:
    def __init__(self, plan: RemoteModel, label: str) -> None:
        self._plan, self._label = plan, label
        self._client: Client | None = None

    @property
    def client(self) -> Client:
        assert self._client
        return self._client

    def prepare(self) -> None:
        plan = self._plan
        variable = plan.key_variable or DEFAULT_KEY_VARIABLE
        key = os.environ.get(variable, "").strip()
        if plan.key_variable and not key:
            # Not quoted, in case the key itself was given in place of its variable.
            raise InputError("The variable that --key-variable names is not set. Export it.")
        if not (key.isascii() and key.isprintable()):
            raise InputError(f"{variable} holds a character that no key has. Export it again.")
        self._client = Client(plan.url, key)

    def start(self) -> None:
        pass

    def close(self) -> None:
        if self._client:
            self._client.close()

    def describe(self, observed: Observation) -> Session:
        return Session(
            attempt=1,
            hardware=Hardware(harness=observe_machine()),
            model=ModelFacts(
                label=without_home(self._label),
                file=observed.model_file,
                quantization=observed.quantization,
            ),
            server=ServerFacts(url=self._plan.url, observed=observed),
        )

    def crash_report(self) -> str | None:
        return None

    def restart(self) -> bool:
        return False


def make_target(plan: Plan, folder: Path, on_event: OnEvent) -> Target:
    if isinstance(plan.model, ManagedModel):
        return ManagedTarget(plan.model, plan.label, folder, on_event)
    return RemoteTarget(plan.model, plan.label)
