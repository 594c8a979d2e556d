"""What a run is to do. It is frozen in run.json, which stays on this machine."""

from pathlib import Path

from pydantic import BaseModel, Field

from sealbench.cases import Cases, CaseSource, Selection, Slot
from sealbench.results.provenance import FORMAT_VERSION, RequestFacts
from sealbench.storage import Record
from sealbench.suites.suite import Suite
from sealbench.suites.upstream import request_fields
from sealbench_profiles import Profile


class ManagedModel(BaseModel, frozen=True):
    """A model on a llama-server that sealbench starts."""

    profile: Profile
    server: Path | None = None  # the user's own binary
    port: int | None = None


class RemoteModel(BaseModel, frozen=True):
    url: str
    key_variable: str | None = None


class Pacing(BaseModel, frozen=True):
    timeout: float | None = Field(None, gt=0, le=7 * 86400)  # None: from the cap and the speed
    tries: int = Field(4, ge=1, le=100)
    concurrency: int = Field(1, ge=1, le=64)

    def changed(self, **given: float | None) -> "Pacing":
        """With the values that are not None."""
        return Pacing(**self.model_dump() | {k: v for k, v in given.items() if v is not None})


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
        return str(self.request.fields["model"])


def make_plan(
    model: ManagedModel | RemoteModel,
    label: str,
    cases: Cases,
    selection: Selection | None = None,
    pacing: Pacing | None = None,
) -> Plan:
    selection = selection or Selection()
    # A server with a fixed seed would give the same sample in every pass.
    seed = model.profile.server.seed if isinstance(model, ManagedModel) else 1
    seeds = [(seed * 1000 + epoch) % 2**31 for epoch in range(1, selection.epochs)]
    return Plan(
        model=model,
        request=RequestFacts(
            fields=request_fields(label, cases.suite.json_mode), epoch_seeds=seeds
        ),
        selection=selection,
        pacing=pacing or Pacing(),
        source=cases.source,
        records=cases.records,
    )


def request_for_prompt(suite: Suite, facts: RequestFacts, prompt: str) -> Record:
    return {"messages": suite.conversation(prompt), **facts.fields}


def request_for(cases: Cases, facts: RequestFacts, slot: Slot) -> Record:
    prompt = cases.suite.prompt(cases.records[slot.record])
    request = request_for_prompt(cases.suite, facts, prompt)
    return {**request, "seed": facts.epoch_seeds[slot.epoch - 1]} if slot.epoch else request
