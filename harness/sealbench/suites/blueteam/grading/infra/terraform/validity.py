"""What the AWS provider or AWS itself refuses, in the resources that decide access.

No package ships the provider's schema, so the arguments of these few are listed here.
"""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from ipaddress import ip_network
from typing import Any

from sealbench.suites.blueteam.grading.infra.errors import (
    MALFORMED,
    TooLarge,
    Undecidable,
    cause_of,
)
from sealbench.suites.blueteam.grading.infra.question import Files
from sealbench.suites.blueteam.grading.infra.schemas import Rejection
from sealbench.suites.blueteam.grading.infra.terraform.module import Block, Module
from sealbench.suites.blueteam.grading.infra.terraform.policy import listed

_NAMED = "name name_prefix description tags tags_all"
_RULE = "from_port! to_port! protocol! description self cidr_blocks* ipv6_cidr_blocks* "
_RULE += "prefix_list_ids*"
_VPC_RULE = "security_group_id! ip_protocol! from_port to_port cidr_ipv4 cidr_ipv6 description "
_VPC_RULE += "prefix_list_id referenced_security_group_id region tags"
# ! marks what is required, * a list, and {} a block.
ARGUMENTS = {
    "aws_security_group": f"{_NAMED} vpc_id region revoke_rules_on_delete ingress*{{}} egress*{{}}",
    "ingress": f"{_RULE} security_groups*",
    "egress": f"{_RULE} security_groups*",
    "aws_security_group_rule": f"{_RULE} type! security_group_id! source_security_group_id region",
    "aws_vpc_security_group_ingress_rule": _VPC_RULE,
    "aws_vpc_security_group_egress_rule": _VPC_RULE,
    "aws_iam_role": f"{_NAMED} assume_role_policy! path permissions_boundary max_session_duration "
    "force_detach_policies managed_policy_arns* inline_policy{}",
    "inline_policy": "name policy",
    "aws_iam_policy": f"{_NAMED} policy! path delay_after_policy_creation_in_ms",
    "aws_iam_role_policy": "role! policy! name name_prefix",
    "aws_iam_role_policy_attachment": "role! policy_arn!",
    "aws_s3_bucket_policy": "bucket! policy! region",
    "aws_sns_topic_policy": "arn! policy! region",
    "aws_sqs_queue_policy": "queue_url! policy! region",
    "aws_iam_policy_document": "version policy_id source_policy_documents* "
    "override_policy_documents* statement{}",
    "statement": "sid effect actions* not_actions* resources* not_resources* condition{} "
    "principals{} not_principals{}",
    "condition": "test! variable! values!*",
    "principals": "type! identifiers!*",
    "not_principals": "type! identifiers!*",
}
_OF_EVERY_RESOURCE = {"count", "for_each", "depends_on", "provider", "lifecycle", "timeouts"}
_FAMILIES = {"cidr_blocks": 4, "cidr_ipv4": 4, "ipv6_cidr_blocks": 6, "cidr_ipv6": 6}


def rejections(files: Files) -> Iterator[Rejection]:
    module = files.read_as(Module)
    for kind in ARGUMENTS:
        with suppress(Undecidable):
            for block in module.every(kind, is_data=kind == "aws_iam_policy_document"):
                yield from (Rejection(each, f"{kind}.{block.name}") for each in _reasons(block))


def _reasons(block: Block) -> Iterator[str]:
    marks = dict(re.findall(r"(\w+)(\S*)", ARGUMENTS[block.kind]))
    given = block.body.attributes.keys()
    nested = {each.labels[0] if each.kind == "dynamic" else each.kind for each in block.body.blocks}
    unknown = {name for name in given if marks.get(name, "{}") == "{}"}
    unknown |= {name for name in nested if "{}" not in marks.get(name, "")}
    if block.kind.startswith("aws_"):
        unknown -= _OF_EVERY_RESOURCE
    yield from (f"{block.kind} takes no {name}" for name in sorted(unknown))
    values = {}
    for name, mark in marks.items():
        if "!" in mark and name not in given:
            yield f"{block.kind} needs {name}"
        try:
            if (value := block.get(name)) is not None:
                values[name] = value
                yield from _value(block.kind, name, value, "*" in mark)
        except Undecidable:
            continue
        except TooLarge:
            raise
        except MALFORMED as error:
            yield f"{name}: {cause_of(error)}"
        if "{}" in mark:
            yield from (reason for inner in block.blocks(name) for reason in _reasons(inner))
    yield from _conflicts(block.kind, values)


def _value(kind: str, name: str, value: Any, is_list: bool) -> Iterator[str]:
    if isinstance(value, list) != is_list:
        yield f"{name} {'needs a' if is_list else 'takes no'} list"
    elif name in _FAMILIES:
        if any("/" not in c or ip_network(c).version != _FAMILIES[name] for c in listed(value)):
            yield f"{name} takes only IPv{_FAMILIES[name]} ranges"
    elif name in ("policy", "assume_role_policy"):
        yield from _policy(json.loads(value), kind.startswith(("aws_iam_", "inline_")), name)


def _conflicts(kind: str, values: Mapping[str, Any]) -> Iterator[str]:
    if kind in ("ingress", "egress") and str(values.get("protocol")) in ("-1", "all"):  # noqa: SIM102
        if {str(values.get(end, 0)) for end in ("from_port", "to_port")} != {"0"}:
            yield "a rule for all protocols needs the ports 0"
    ranges = values.keys() & _FAMILIES.keys()
    groups = values.keys() & {"self", "source_security_group_id", "referenced_security_group_id"}
    if kind.endswith("_rule") and groups and len(groups | ranges) > 1:
        yield f"{kind} takes either ranges or one group"
    if {"cidr_ipv4", "cidr_ipv6"} <= ranges:
        yield f"{kind} takes one range"


def _policy(document: dict[str, Any], is_iam: bool, argument: str) -> Iterator[str]:
    if document.get("Version", "2012-10-17") not in ("2012-10-17", "2008-10-17"):
        yield "a policy has an unknown Version"
    statements = listed(document["Statement"])
    sids = [statement["Sid"] for statement in statements if statement.get("Sid")]
    if is_iam and (len(set(sids)) < len(sids) or not all(map(str.isalnum, sids))):
        yield "each Sid must be unique, of letters and digits"
    for statement in statements:
        actions, resources = (
            listed(statement.get(name, statement.get(f"Not{name}", [])))
            for name in ("Action", "Resource")
        )
        if not all(action == "*" or re.fullmatch(r"[\w-]+:[^\s:]+", action) for action in actions):
            yield "an action must be SERVICE:NAME"
        if not all(resource == "*" or resource.startswith("arn:") for resource in resources):
            yield "a resource must be an ARN"
        if resources and argument == "assume_role_policy":
            yield "a trust policy takes no Resource"
