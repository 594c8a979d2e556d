"""The parts of the Kubernetes API that decide access."""

from collections.abc import Mapping
from ipaddress import IPv4Network, IPv6Network, ip_network
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PlainValidator, model_validator
from pydantic.alias_generators import to_camel

from sealbench.suites.blueteam.grading.infra.bounds import spend


class Partial(BaseModel):
    """Has further fields, which decide nothing here."""

    model_config = ConfigDict(alias_generator=to_camel)

    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, fields: Any) -> Any:
        if isinstance(fields, dict):
            return {name: value for name, value in fields.items() if value is not None}
        return fields


class Whole(Partial):
    """An unknown field is an error, as it is for `kubectl apply`."""

    model_config = ConfigDict(extra="forbid")


class Metadata(Partial):
    name: str = ""
    namespace: str = "default"
    labels: dict[str, str] = {}


class Requirement(Whole):
    key: str
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist"]
    values: set[str] = set()

    def holds(self, labels: Mapping[str, str]) -> bool:
        by_value = self.operator in ("In", "NotIn")
        found = labels.get(self.key) in self.values if by_value else self.key in labels
        return found == (self.operator in ("In", "Exists"))


class Selector(Whole):
    match_labels: dict[str, str] = {}
    match_expressions: list[Requirement] = []

    def selects(self, labels: Mapping[str, str]) -> bool:
        spend(1 + len(self.match_labels) + len(self.match_expressions))
        return self.match_labels.items() <= labels.items() and all(
            requirement.holds(labels) for requirement in self.match_expressions
        )


class Object(Whole):
    api_version: str
    kind: str
    metadata: Metadata


class Rule(Whole):
    verbs: set[str] = Field(min_length=1)
    api_groups: set[str] = set()
    resources: set[str] = set()
    resource_names: set[str] = set()
    urls: set[str] = Field(set(), alias="nonResourceURLs")


class Aggregation(Whole):
    cluster_role_selectors: list[Selector]


class Role(Object):
    rules: list[Rule] = []
    aggregation_rule: Aggregation | None = None


class Subject(Whole):
    kind: Literal["User", "Group", "ServiceAccount"]
    name: str
    namespace: str = ""
    api_group: str = ""


class RoleRef(Whole):
    kind: Literal["Role", "ClusterRole"]
    name: str
    api_group: str = ""


class Binding(Object):
    role_ref: RoleRef
    subjects: list[Subject] = []


def _network(text: str) -> IPv4Network | IPv6Network:
    """The API server needs the prefix length, and only warns of bits set beyond it."""
    address, _, length = text.partition("/")
    return ip_network((address, int(length)), strict=False)


Network = Annotated[IPv4Network | IPv6Network, PlainValidator(_network)]


class IpBlock(Whole):
    cidr: Network
    excepted: list[Network] = Field([], alias="except")


class Peer(Whole):
    pod_selector: Selector | None = None
    namespace_selector: Selector | None = None
    ip_block: IpBlock | None = None

    @model_validator(mode="after")
    def _one_sort(self) -> "Peer":
        if bool(self.ip_block) == bool(self.pod_selector or self.namespace_selector):
            raise ValueError("a peer needs either selectors or an ipBlock")
        return self


class Port(Whole):
    protocol: Literal["TCP", "UDP", "SCTP"] = "TCP"
    port: int | str | None = None
    end_port: int | None = None


class Ingress(Whole):
    peers: list[Peer] = Field([], alias="from")
    ports: list[Port] = []


class Egress(Whole):
    peers: list[Peer] = Field([], alias="to")
    ports: list[Port] = []


class PolicySpec(Whole):
    pod_selector: Selector = Selector()
    policy_types: list[Literal["Ingress", "Egress"]] = []
    ingress: list[Ingress] = []
    egress: list[Egress] = []


class NetworkPolicy(Object):
    spec: PolicySpec = PolicySpec()


class Capabilities(Whole):
    add: list[str] = []
    drop: list[str] = []


class SecurityContext(Partial):
    run_as_user: NonNegativeInt | None = None
    run_as_group: int | None = None
    fs_group: int | None = None
    supplemental_groups: list[int] = []
    run_as_non_root: bool | None = None
    privileged: bool = False
    allow_privilege_escalation: bool = True
    capabilities: Capabilities = Capabilities()


class Mount(Partial):
    name: str
    mount_path: str
    sub_path: str = ""
    read_only: bool = False


class ContainerPort(Partial):
    container_port: int
    name: str = ""


class Container(Partial):
    name: str
    image: str
    ports: list[ContainerPort] = []
    volume_mounts: list[Mount] = []
    security_context: SecurityContext = SecurityContext()


class HostPath(Partial):
    path: str


class Volume(Partial):
    name: str
    host_path: HostPath | None = None
    projected: dict[str, Any] = {}


class PodSpec(Partial):
    containers: list[Container] = Field(min_length=1)
    init_containers: list[Container] = []
    volumes: list[Volume] = []
    service_account_name: str = "default"
    automount_service_account_token: bool | None = None
    security_context: SecurityContext = SecurityContext()
    host_network: bool = False
    host_pid: bool = Field(False, alias="hostPID")
    host_ipc: bool = Field(False, alias="hostIPC")

    @model_validator(mode="after")
    def _mounts_have_volumes(self) -> "PodSpec":
        containers = self.init_containers + self.containers
        mounted = {mount.name for container in containers for mount in container.volume_mounts}
        if missing := mounted - {volume.name for volume in self.volumes}:
            raise ValueError(f"the mount {min(missing)} has no volume")
        return self


class Pod(Partial):
    metadata: Metadata = Metadata()
    spec: PodSpec
