"""provenance.json: the conditions of a score. None means that it could not be observed."""

from datetime import datetime
from typing import Literal, Self, TypeVar, cast

from pydantic import Field, PositiveInt, field_validator, model_validator

from sealbench.base.addresses import shareable_url
from sealbench.base.faults import Role
from sealbench.base.frozen import Frozen
from sealbench.base.storage import Record
from sealbench.endpoint.inspection import Observation
from sealbench.records.request import RequestFacts, cap_in
from sealbench.suites.cases import CaseSource, Selection
from sealbench.suites.outside import OutsideSuite
from sealbench.verifier.sandbox import Limits
from sealbench.verifier.verifier import Tool
from sealbench_profiles import Machine, Placement, Settings

FORMAT_VERSION = 2

Method = Literal["pristine", "tolerant", "patched", "recovered"]
Landing = Literal["reasoning_field", "content", "nowhere"]


class Hardware(Frozen):
    harness: Machine
    server: Machine | None = None


class ProjectorFacts(Frozen):
    """The file through which a managed model saw the images."""

    file: str
    sha256: str
    bytes: int
    source: Record | None = None


class ModelFacts(Frozen):
    label: str  # what the request said, which is no evidence of the model
    served_as: str | None = None  # what the first reply said
    file: str | None = None
    sha256: str | None = None
    stated_by_operator: bool = False  # the file was named to us, not seen being served
    bytes: int | None = None
    quantization: str | None = None
    architecture: str | None = None
    source: Record | None = None
    projector: ProjectorFacts | None = None


class ServerBuild(Frozen):
    package: str | None  # None: the user's own binary
    cmake_arguments: list[str]
    code_sha256: str
    system_config: list[str] | None  # the options in /etc/llama.cpp/config.ini, read unasked
    image: str | None = None  # the ID of the stack's server image
    backend: str | None = None  # cpu, cuda or vulkan
    toolchain: str | None = None


class ReplicaFacts(Frozen):
    """What may differ between the servers of one model on a cluster."""

    machine: Machine | None
    build: ServerBuild | None
    flags: list[str] | None
    placement: Placement | None

    @classmethod
    def of(cls, session: "Session") -> Self:
        its = session.server
        machine = session.hardware.server
        return cls(machine=machine, build=its.build, flags=its.flags, placement=its.placement)


class Learned(Frozen):
    """What a server's replies have shown that it does not state. Later replies are read by it."""

    tokens_read: int = 0  # the length of a probe that it read whole
    leaked_marks: list[str] = Field([], max_length=20)
    output_cap: int | None = None


class ServerFacts(Frozen):
    managed: bool = False
    url: str | None = None
    profile: str | None = None
    settings: Settings | None = None
    flags: list[str] | None = None
    ggml_variables: dict[str, str] | None = None
    build: ServerBuild | None = None
    placement: Placement | None = None
    observed: Observation = Observation()
    request_cap: int | None = None  # max_tokens, for a suite that sends it
    sent: Record | None = None  # the first case's request, less its messages and its seed
    concurrency: int | None = None  # the most requests at once; None where that was searched for
    throughput: dict[int, float] = {}  # tokens a second in all, as measured for so many slots
    learned: Learned = Learned()
    replicas: dict[str, ReplicaFacts] = Field({}, exclude_if=lambda named: not named)

    @property
    def fixed_seed(self) -> int | None:
        return self.settings.seed if self.settings else self.observed.fixed_seed

    @property
    def cap(self) -> int | None:
        """The output cap in force. A request's overrides the server's."""
        stated = cap_in(self.sent or {}) or max(self.observed.output_cap or 0, 0)
        return self.learned.output_cap or stated or None


def shares_one_seed(request: RequestFacts | None, server: ServerFacts) -> bool:
    """Whether many replies were sampled with the same random draws, as format 1 did."""
    if request is None or not request.shared_seed:
        return False
    return server.fixed_seed is not None or bool(request.epoch_seeds)


def is_same_model(*both: tuple[ModelFacts, ServerFacts]) -> bool | None:
    """By their hashes, or what their servers reveal. None where only the names are known."""
    ours, theirs = (model.sha256 for model, _ in both)
    if ours and theirs:
        return ours == theirs
    seen, other = (server.observed.model_identity or {} for _, server in both)
    return seen == other if seen.keys() & other.keys() else None


class Session(Frozen):
    """The conditions that were observed when a run began, resumed or applied a fix."""

    attempt: int  # rises when conditions change; only the last attempt is scored
    hardware: Hardware
    model: ModelFacts
    server: ServerFacts
    request: RequestFacts | None = None
    prompt_version: int = 1

    def with_server(self, **facts: object) -> Self:
        return self.but(server=self.server.but(**facts))

    def has_model_of(self, other: "Session") -> bool:
        known = is_same_model((self.model, self.server), (other.model, other.server))
        named = (self.server.url, self.model.label) == (other.server.url, other.model.label)
        return named if known is None else known


class RoleFacts(Frozen):
    """The conditions of a judge, an expansion model or a victim."""

    request: RequestFacts
    hardware: Hardware
    model: ModelFacts
    server: ServerFacts
    is_tested_model: bool


Served = TypeVar("Served", bound="Session | RoleFacts | Provenance")


class Thinking(Frozen):
    landed: Landing | None = None
    fields: list[str] = []
    replies_with_reasoning: int = 0
    replies_leaking: int = 0
    probes: dict[str, Landing] = {}  # preflight asks with and without JSON mode


class Deviation(Frozen):
    kind: str
    label: Method
    cases: list[int] = []


class HarnessFacts(Frozen):
    version: str
    python: str
    image: str | None = None  # the ID of the stack's harness image
    grader_version: PositiveInt
    controls_version: PositiveInt
    prompt_version: PositiveInt = 1  # of the wording that the model was asked in
    suite: OutsideSuite | None = None  # set for a suite that is no part of sealbench
    method: Method = "pristine"  # what was asked for; `methodology` is what came of it
    methodology: Method = "pristine"
    deviations: list[Deviation] = []


class VerifierFacts(Frozen):
    sandbox: str
    image: str | None = None  # its ID, where the sandbox is a container
    limits: Limits
    toolchain: dict[str, Tool]
    unbuildable: list[int] = []  # positions in prompts.json
    artifacts: dict[str, str] = {}


class Provenance(Frozen):
    """Everything that a score depends on besides the replies."""

    format_version: int = FORMAT_VERSION
    finished: str = Field(pattern=r"^\d{4}-\d\d-\d\dT[\d:+]{14}$")
    parent: str | None = None  # the ID of the bundle whose replies this one scores again
    parent_score: float | None = Field(None, ge=0, le=1)  # what they earned there
    redacted: bool = False  # it holds hashes of the parent's replies
    gave_up: bool = False  # the cases without a valid reply are sealed as unanswered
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
    def _a_seed_for_each_later_epoch(self) -> Self:
        shared = self.request.epoch_seeds if self.request and self.request.shared_seed else None
        if shared is not None and len(shared) != self.selection.epochs - 1:
            raise ValueError(
                "request.epoch_seeds must have one seed for each epoch after the first"
            )
        return self

    def shareable(self) -> Self:
        """Leave out the private parts of every address."""

        def hidden(facts: Served) -> Served:
            url = facts.server.url
            return cast(Served, facts.but(server=facts.server.but(url=url and shareable_url(url))))

        roles = {role: hidden(facts) for role, facts in self.roles.items()}
        return hidden(self).but(roles=roles, sessions=[*map(hidden, self.sessions)])
