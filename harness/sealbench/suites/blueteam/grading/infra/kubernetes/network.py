"""May this connection pass the NetworkPolicies?"""

from dataclasses import dataclass, field
from ipaddress import IPv4Address, IPv4Network, IPv6Address, collapse_addresses, ip_address
from typing import Literal

from sealbench.suites.blueteam.grading.infra.bounds import spend
from sealbench.suites.blueteam.grading.infra.errors import Invalid
from sealbench.suites.blueteam.grading.infra.kubernetes.cluster import Cluster
from sealbench.suites.blueteam.grading.infra.kubernetes.objects import IpBlock, Peer, Port
from sealbench.suites.blueteam.grading.infra.question import Files, Question

# IANA's special-purpose ranges. The standard library's list varies with its version.
_NOT_PUBLIC = [
    IPv4Network(network)
    for network in (
        *("0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16"),
        *("172.16.0.0/12", "192.0.0.0/24", "192.0.2.0/24", "192.88.99.0/24", "192.168.0.0/16"),
        *("198.18.0.0/15", "198.51.100.0/24", "203.0.113.0/24", "224.0.0.0/3"),
    )
]


@dataclass(frozen=True)
class _End:
    address: IPv4Address | IPv6Address | None = None  # set for what is outside the cluster
    namespace: str = ""
    labels: dict[str, str] = field(default_factory=dict)
    named_ports: dict[str, int] = field(default_factory=dict)


class Flow(Question):
    source: str  # an address, NAMESPACE/WORKLOAD, or any pod as NAMESPACE/LABEL=VALUE,...
    target: str  # likewise, or "internet" for every public IPv4 address at once
    port: int
    protocol: Literal["TCP", "UDP", "SCTP"] = "TCP"
    pod_network: IPv4Network = IPv4Network("10.244.0.0/16")

    def answer(self, files: Files) -> bool:
        cluster = files.read_as(Cluster)
        source = _end(self.source, cluster)
        if self.target == "internet":
            targets = map(_End, _public_addresses(cluster))
            return all(self._connects(source, target, cluster) for target in targets)
        return self._connects(source, _end(self.target, cluster), cluster)

    def _connects(self, source: _End, target: _End, cluster: Cluster) -> bool:
        verdicts = [self._passes(way, source, target, cluster) for way in ("Egress", "Ingress")]
        if None in verdicts and False not in verdicts:
            raise Invalid("whether an ipBlock matches a pod is left undefined")
        return all(verdicts)

    def _passes(self, way: str, source: _End, target: _End, cluster: Cluster) -> bool | None:
        own, other = (source, target) if way == "Egress" else (target, source)
        isolated = False
        matches: set[bool | None] = set()
        for policy in cluster.policies:
            spend()
            spec = policy.spec
            ways = spec.policy_types or (["Ingress", "Egress"] if spec.egress else ["Ingress"])
            if policy.metadata.namespace != own.namespace or way not in ways:
                continue
            if not spec.pod_selector.selects(own.labels):
                continue
            isolated = True
            for rule in spec.egress if way == "Egress" else spec.ingress:
                spend(1 + len(rule.ports) + len(rule.peers))
                if not rule.ports or any(self._is_port(port, target) for port in rule.ports):
                    peers = {self._is_peer(p, other, own.namespace, cluster) for p in rule.peers}
                    matches |= peers or {True}
        if not isolated or True in matches:
            return True
        return None if None in matches else False

    def _is_port(self, port: Port, target: _End) -> bool:
        if port.protocol != self.protocol:
            return False
        if isinstance(port.port, str):
            return target.named_ports.get(port.port) == self.port
        return port.port is None or port.port <= self.port <= (port.end_port or port.port)

    def _is_peer(self, peer: Peer, end: _End, home: str, cluster: Cluster) -> bool | None:
        if block := peer.ip_block:
            spend(5 * len(block.excepted))
            if end.address:
                excepted = any(end.address in network for network in block.excepted)
                return end.address in block.cidr and not excepted
            return None if self._covers_pods(block) else False
        if end.address or (peer.pod_selector and not peer.pod_selector.selects(end.labels)):
            return False
        if peer.namespace_selector:
            return peer.namespace_selector.selects(cluster.namespace_labels(end.namespace))
        return end.namespace == home

    def _covers_pods(self, block: IpBlock) -> bool:
        excepted = collapse_addresses(n for n in block.excepted if isinstance(n, IPv4Network))
        return (
            isinstance(block.cidr, IPv4Network)
            and block.cidr.overlaps(self.pod_network)
            and not any(self.pod_network.subnet_of(network) for network in excepted)
        )


def _public_addresses(cluster: Cluster) -> list[IPv4Address]:
    """One from each stretch of public addresses that the policies treat alike."""
    rules = [rule for policy in cluster.policies for rule in policy.spec.egress]
    blocks = [peer.ip_block for rule in rules for peer in rule.peers if peer.ip_block]
    named = [network for block in blocks for network in (block.cidr, *block.excepted)]
    networks = [network for network in (*named, *_NOT_PUBLIC) if network.version == 4]
    spend(20 * len(networks))
    starts = {start % 2**32 for n in networks for start in (int(n[0]), int(n[-1]) + 1)}
    addresses = map(IPv4Address, sorted(starts))
    return [address for address in addresses if not any(address in n for n in _NOT_PUBLIC)]


def _end(text: str, cluster: Cluster) -> _End:
    namespace, slash, rest = text.partition("/")
    if not slash:
        return _End(ip_address(text))
    if "=" in rest:
        return _End(None, namespace, dict(pair.split("=", 1) for pair in rest.split(",")))
    pod = cluster.pod(text)
    if pod.spec.host_network:
        raise Invalid(f"{text} is on the host's network, where policies are undefined")
    ports = {port.name: port.container_port for c in pod.spec.containers for port in c.ports}
    return _End(None, namespace, pod.metadata.labels, ports)
