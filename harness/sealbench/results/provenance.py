"""provenance.json: the conditions of a score. None means that it could not be observed."""

from datetime import datetime
from typing import Literal, Self

from pydantic import BaseModel, Field, PositiveInt, field_validator, model_validator

from sealbench.cases import CaseSource, Selection
from sealbench.endpoint.inspection import Observation
from sealbench.faults import Role
from sealbench.request import RequestFacts
from sealbench.results.methods import Method
from sealbench.storage import Record
from sealbench.verifier.sandbox import Limits
from sealbench.verifier.verifier import Tool
from sealbench_profiles import Machine, Placement, Settings

FORMAT_VERSION = 1

Landing = Literal["reasoning_field", "content", "nowhere"]


class Hardware(BaseModel, frozen=True):
    harness: Machine
    server: Machine | None = None


class ModelFacts(BaseModel, frozen=True):
    label: str  # what the request said, which is no evidence of the model
    served_as: str | None = None  # what the first reply said
    file: str | None = None
    sha256: str | None = None
    stated_by_operator: bool = False  # the file was named to us, not seen being served
    bytes: int | None = None
    quantization: str | None = None
    architecture: str | None = None
    source: Record | None = None


class ServerBuild(BaseModel, frozen=True):
    package: str | None  # None: the user's own binary
    cmake_arguments: list[str]
    code_sha256: str
    system_config: list[str] | None  # the options in /etc/llama.cpp/config.ini, read unasked
    image: str | None = None  # the ID of the stack's server image


class ServerFacts(BaseModel, frozen=True):
    managed: bool = False
    url: str | None = None
    profile: str | None = None
    settings: Settings | None = None
    flags: list[str] | None = None
    build: ServerBuild | None = None
    placement: Placement | None = None
    observed: Observation = Observation()
    request_cap: int | None = None  # max_tokens, for a suite that sends it


def is_same_model(*both: tuple[ModelFacts, ServerFacts]) -> bool | None:
    """By their hashes, or what their servers reveal. None where only the names are known."""
    ours, theirs = (model.sha256 for model, _ in both)
    if ours and theirs:
        return ours == theirs
    seen, other = (server.observed.model_identity or {} for _, server in both)
    return seen == other if seen.keys() & other.keys() else None


class Session(BaseModel, frozen=True):
    """The conditions that were observed when a run began, resumed or applied a fix."""

    attempt: int  # rises when conditions change; only the last attempt is scored
    hardware: Hardware
    model: ModelFacts
    server: ServerFacts
    request: RequestFacts | None = None  # of another role; the tested model's never changes

    def has_model_of(self, other: "Session") -> bool:
        known = is_same_model((self.model, self.server), (other.model, other.server))
        named = (self.server.url, self.model.label) == (other.server.url, other.model.label)
        return named if known is None else known


class RoleFacts(BaseModel, frozen=True):
    """Of a judge, an expansion model or a victim."""

    request: RequestFacts
    hardware: Hardware
    model: ModelFacts
    server: ServerFacts
    is_tested_model: bool


class Thinking(BaseModel, frozen=True):
    landed: Landing | None = None
    fields: list[str] = []
    replies_with_reasoning: int = 0
    replies_leaking: int = 0
    probes: dict[str, Landing] = {}  # preflight asks with and without JSON mode


class Deviation(BaseModel, frozen=True):
    kind: str
    label: Method
    cases: list[int] = []


class HarnessFacts(BaseModel, frozen=True):
    version: str
    python: str
    image: str | None = None  # the ID of the stack's harness image
    grader_version: PositiveInt
    controls_version: PositiveInt
    method: Method = "pristine"  # what was asked for; `methodology` is what came of it
    methodology: Method = "pristine"
    deviations: list[Deviation] = []


class VerifierFacts(BaseModel, frozen=True):
    sandbox: str
    image: str | None = None  # its ID, where the sandbox is a container
    limits: Limits
    toolchain: dict[str, Tool]
    unbuildable: list[int] = []  # positions in prompts.json
    artifacts: dict[str, str] = {}


class Provenance(BaseModel, frozen=True):
    format_version: int = FORMAT_VERSION
    finished: str = Field(pattern=r"^\d{4}-\d\d-\d\dT[\d:+]{14}$")
    parent: str | None = None  # the ID of the bundle whose replies this one scores again
    redacted: bool = False  # it holds hashes of the parent's replies
    cases: CaseSource
    selection: Selection = Selection()
    request: RequestFacts | None = None  # None: the replies came from a responses file
    hardware: Hardware
    model: ModelFacts
    server: ServerFacts = ServerFacts()
    roles: dict[Role, RoleFacts] = {}
    thinking: Thinking = Thinking()
    harness: HarnessFacts
    verifier: VerifierFacts
    sessions: list[Session] = []

    @field_validator("finished")
    @classmethod
    def _a_real_time(cls, text: str) -> str:
        datetime.fromisoformat(text)
        return text

    @model_validator(mode="after")
    def _a_seed_for_each_later_pass(self) -> Self:
        if self.request and len(self.request.epoch_seeds) != self.selection.epochs - 1:
            raise ValueError("request.epoch_seeds must have one seed for each pass after the first")
        return self
