"""May this connection pass the security groups?"""

from collections.abc import Iterator
from dataclasses import dataclass
from ipaddress import ip_address, ip_network
from typing import Any, Literal

from pydantic import IPvAnyAddress

from sealbench.suites.blueteam.grading.infra.bounds import spend
from sealbench.suites.blueteam.grading.infra.errors import Invalid, Undecidable
from sealbench.suites.blueteam.grading.infra.question import Files, Question
from sealbench.suites.blueteam.grading.infra.terraform.module import Block, Module

_PROTOCOLS = {"6": "tcp", "17": "udp", "-1": "all"}
_OPAQUE = {"aws_default_security_group", "aws_network_interface_sg_attachment"}


@dataclass(frozen=True)
class _End:
    groups: list[str]  # none for a bare address
    address: Any


class Reach(Question):
    source: str  # an address, or a resource that has security groups
    target: str
    port: int
    protocol: Literal["tcp", "udp"] = "tcp"
    addresses: dict[str, IPvAnyAddress] = {}

    def answer(self, files: Files) -> bool:
        module = files.read_as(Module)
        if opaque := _OPAQUE & module.kinds.keys():
            raise Undecidable(f"{min(opaque)} is not evaluated")
        source, target = self._end(self.source, module), self._end(self.target, module)
        return all(
            any(
                self._admits(rule, group, other)
                for group in own.groups
                for rule in _rules(module, group, way)
            )
            for way, own, other in (("ingress", target, source), ("egress", source, target))
            if own.groups
        )

    def _end(self, name: str, module: Module) -> _End:
        if not name.startswith("aws_"):
            return _End([], ip_address(name))
        resource = module.one(name)
        inner = [*resource.blocks("network_configuration"), *resource.blocks("vpc_config")]
        groups = [
            group
            for block in (resource, *inner)
            for argument in ("vpc_security_group_ids", "security_group_ids", "security_groups")
            for group in block.get(argument, [])
        ]
        if not groups:
            raise Invalid(f"{name} falls back on the VPC's default security group")
        return _End(groups, self.addresses.get(name))

    def _admits(self, rule: Any, group: str, other: _End) -> bool:
        """`rule` is a block of any of the three styles, or an object in a list of rules."""
        spend(1 + len(other.groups))
        protocol = str(rule.get("protocol") or rule["ip_protocol"]).lower()
        protocol = _PROTOCOLS.get(protocol, protocol)
        if protocol not in ("all", self.protocol):
            return False
        # With all protocols, AWS opens all ports whatever range is given.
        if protocol != "all" and not int(rule["from_port"]) <= self.port <= int(rule["to_port"]):
            return False
        groups = _listed(rule, "security_groups", "source_security_group_id")
        groups += _listed(rule, "referenced_security_group_id")
        if rule.get("self") in (True, "true"):
            groups.append(group)
        if set(groups) & set(other.groups):
            return True
        if _listed(rule, "prefix_list_ids", "prefix_list_id"):
            raise Undecidable("prefix lists are not evaluated")
        cidrs = _listed(rule, "cidr_blocks", "ipv6_cidr_blocks", "cidr_ipv4", "cidr_ipv6")
        spend(5 * len(cidrs))
        networks = [ip_network(cidr) for cidr in cidrs]
        if other.address or any(str(network) == "0.0.0.0/0" for network in networks):
            return not other.address or any(other.address in network for network in networks)
        if networks:
            raise Undecidable("a CIDR rule needs the resource's address, which the check lacks")
        return False


def _listed(rule: Any, *arguments: str) -> list[str]:
    values = (rule.get(argument) or [] for argument in arguments)
    return [item for value in values for item in (value if isinstance(value, list) else [value])]


def _rules(module: Module, group: str, way: str) -> Iterator[Block | dict[str, Any]]:
    """Terraform removes AWS's default rule that allows all egress, so only these count."""
    inline = module.one(group)
    yield from inline.blocks(way)
    yield from inline.get(way, [])
    for kind in ("aws_security_group_rule", f"aws_vpc_security_group_{way}_rule"):
        for rule in module.every(kind):
            if rule["security_group_id"] == group and rule.get("type", way) == way:
                yield rule
