"""What a run is to do. It is frozen in run.json, which stays on this machine."""

from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from pydantic import BaseModel, Field

from sealbench.cases import Cases, CaseSource, Selection
from sealbench.errors import InputError
from sealbench.request import RequestFacts
from sealbench.results.provenance import FORMAT_VERSION
from sealbench.storage import Record, from_options
from sealbench_profiles import Profile, Settings


class ManagedModel(BaseModel, frozen=True):
    """A model on a llama-server that sealbench starts."""

    profile: Profile
    server: Path | None = None  # the user's own binary
    port: int | None = None


class RemoteModel(BaseModel, frozen=True):
    url: str
    key_variable: str | None = None
    model_file: Path | None = None  # what the operator says that it serves


class Pacing(BaseModel, frozen=True):
    timeout: float | None = Field(None, gt=0, le=7 * 86400)  # None: from the cap and the speed
    tries: int = Field(4, ge=1, le=100)
    concurrency: int = Field(1, ge=1, le=64)


class Plan(BaseModel, frozen=True):
    format_version: int = FORMAT_VERSION
    model: ManagedModel | RemoteModel
    request: RequestFacts
    selection: Selection
    pacing: Pacing
    source: CaseSource
    records: list[Record]

    @property
    def cases(self) -> Cases:
        return Cases(self.source, self.records)

    @property
    def label(self) -> str:
        return self.request.label

    def with_settings(self, settings: Settings) -> Self:
        assert isinstance(self.model, ManagedModel)
        model = self.model.model_copy(
            update={"profile": self.model.profile.with_settings(settings)}
        )
        return self.model_copy(update={"model": model})

    def paced(self, **given: float | None) -> Self:
        """With those of Pacing's values that are given."""
        values = self.pacing.model_dump() | {k: v for k, v in given.items() if v is not None}
        plan = self.model_copy(update={"pacing": from_options(Pacing, **values)})
        if isinstance(plan.model, ManagedModel):
            return plan.with_settings(
                plan.model.profile.server.changed(slots=plan.pacing.concurrency)
            )
        return plan

    def served(self, server: Path | None, port: int | None) -> Self:
        """With another llama-server binary or port, where one is given."""
        given = {k: v for k, v in {"server": server, "port": port}.items() if v is not None}
        if given and not isinstance(self.model, ManagedModel):
            raise InputError("--llama-server and --port are for a model that sealbench serves.")
        return self.model_copy(update={"model": self.model.model_copy(update=given)})

    def moved(self, to: ManagedModel | RemoteModel, keep_settings: bool) -> Self:
        """With the same model in another place, or under another profile."""
        old = self.model
        if isinstance(old, RemoteModel) and isinstance(to, RemoteModel):
            return self.model_copy(update={"model": old.model_copy(update={"url": to.url})})
        if not (isinstance(old, ManagedModel) and isinstance(to, ManagedModel)):
            raise InputError(
                "A run cannot change between --endpoint and a model that sealbench serves."
            )
        profile = (
            old.profile.model_copy(update={"model": to.profile.model})
            if keep_settings
            else to.profile
        )
        return self.model_copy(update={"model": old.model_copy(update={"profile": profile})})


def make_plan(
    model: ManagedModel | RemoteModel,
    request: RequestFacts,
    cases: Cases,
    selection: Selection | None = None,
) -> Plan:
    selection = selection or Selection()
    host = urlsplit(model.url).hostname if isinstance(model, RemoteModel) else None
    if request.provider and host is None:
        raise InputError("--provider goes with --endpoint.")
    if not request.provider and f".{host}".endswith(".openrouter.ai"):
        raise InputError(
            "OpenRouter spreads requests over providers, whose quantizations and limits differ. "
            "Name one with --provider; the model's page lists their slugs."
        )
    # A server with a fixed seed would give the same sample in every pass.
    seed = model.profile.server.seed if isinstance(model, ManagedModel) else 1
    seeds = [(seed * 1000 + epoch) % 2**31 for epoch in range(1, selection.epochs)]
    return Plan(
        model=model,
        request=request.model_copy(update={"epoch_seeds": seeds}),
        selection=selection,
        pacing=Pacing(),
        source=cases.source,
        records=cases.records,
    )
