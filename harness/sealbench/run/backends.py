"""The server that a model answers from. This file has the interface, and someone else's server."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator

from sealbench.base.errors import InputError
from sealbench.base.faults import Fault, fault
from sealbench.base.progress import OnStatus, as_events
from sealbench.base.storage import Record
from sealbench.base.text import quote, without_home
from sealbench.endpoint.client import Client
from sealbench.endpoint.inspection import Observation
from sealbench.records.gates import Check, check_of, unknown
from sealbench.records.plan import RemoteModel
from sealbench.records.provenance import (
    Hardware,
    ModelFacts,
    ProjectorFacts,
    ReplicaFacts,
    ServerFacts,
    Session,
)
from sealbench_profiles import ModelFile, ModelSource, observe_machine, prepare_model

DEFAULT_KEY_VARIABLE = "OPENAI_API_KEY"


class Backend(ABC):
    """The defaults suit a server that is always there, and that sealbench cannot restart."""

    managed = False
    recovers_by_itself = False  # it replaces a server that fails, and checks the new one
    client: Client  # once it is prepared and started

    @abstractmethod
    def prepare(self) -> None:
        """Check and fetch all that `start` needs. Writes nothing to the run's folder."""

    @abstractmethod
    def describe(self, observed: Observation) -> Session:
        """Record the model and the server. The attempt number is the caller's to set."""

    @abstractmethod
    def identity_check(self, observed: Observation) -> Check:
        """Check that the served model is the one that was named."""

    @abstractmethod
    def has_template(self, observed: Observation) -> bool: ...

    @property
    def declares_thinking(self) -> bool:
        return False

    @property
    def replicas(self) -> dict[str, ReplicaFacts]:
        """The servers that have answered for it on a cluster, by name."""
        return {}

    @property
    def servers(self) -> int:
        """How many servers share the requests now."""
        return 1

    def capacity(self) -> int | None:
        """Say how many requests to keep in flight, once it has started. None: it is not ours."""
        return None

    def checks_before_start(self) -> Iterator[Check]:
        yield from ()

    def start(self) -> Fault | None:
        """Load the model, unless it is loaded."""
        return None

    def close(self) -> None:
        """Drop the connections of the requests that are still under way."""
        if hasattr(self, "client"):
            self.client.close()

    def checks_after_start(self) -> Iterator[Check]:
        yield from ()

    def file_fault(self) -> Fault | None:
        """Check that the model's file is still the one that was hashed."""
        return None

    def crash_report(self) -> str | None:
        """Give the server's last words, if it is known to have died."""
        return None

    def restart(self) -> bool:
        """Return False if that is not in our power. Raises ServerDidNotStart."""
        return False

    def unparsed_output(self) -> str | None:
        """Give what the model last wrote that the server could not parse, if its log is ours."""
        return None


class EndpointBackend(Backend):
    """An OpenAI-compatible server that someone else runs."""

    def __init__(self, model: RemoteModel, label: str, on_event: OnStatus) -> None:
        self._model, self._label, self._on_event = model, label, on_event
        self._stated: ModelFile | None = None

    def prepare(self) -> None:
        model = self._model
        variable = model.key_variable or DEFAULT_KEY_VARIABLE
        key = "" if model.keyless else os.environ.get(variable, "").strip()
        if model.key_variable and not key:
            # Not quoted, in case the key itself was given in place of its variable.
            raise InputError("The variable that --key-variable names is not set. Export it.")
        if not (key.isascii() and key.isprintable()):
            raise InputError(f"{variable} holds a character that no key has. Export it again.")
        self.client = Client(model.url, key)
        if model.model_file:
            source = ModelSource(path=model.model_file)
            self._stated = prepare_model(source, as_events(self._on_event))

    def describe(self, observed: Observation) -> Session:
        return Session(
            attempt=1,
            hardware=Hardware(harness=observe_machine()),
            model=model_facts(self._label, self._stated, observed, stated=True),
            server=ServerFacts(url=self._model.url, observed=observed),
        )

    def identity_check(self, observed: Observation) -> Check:
        if stated := self._stated:
            name, weights = stated.path.name, sum(stated.header.tensor_bytes.values())
            served = (observed.model_identity or {}).get("bytes")
            if served and not 0.99 * weights <= served <= 1.01 * stated.size:
                evidence = f"{name} has {weights} bytes of weights, but {served} are served"
                return check_of("model", fault("pin_mismatch", evidence))
            return check_of("model", None, f"{name}, as stated, has SHA256 {stated.sha256}")
        if identity := observed.model_identity:
            served = quote(observed.model_file or str(next(iter(identity.values()))))
            return check_of("model", None, f"{observed.software} serves {served}")
        return unknown("model", "which file it serves")

    def has_template(self, observed: Observation) -> bool:
        return not observed.template_is_fallback


def model_facts(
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
        source=_published_source(model),
        projector=_projector_facts(model.projector) if model.projector else None,
    )


def _projector_facts(file: ModelFile) -> ProjectorFacts:
    return ProjectorFacts(
        file=file.path.name, sha256=file.sha256, bytes=file.size, source=_published_source(file)
    )


def _published_source(file: ModelFile) -> Record | None:
    return None if file.source.path else file.source.model_dump(exclude_defaults=True)
