"""Attributes that AWS fills in, for one made-up account."""

import json
from collections.abc import Iterator
from typing import Any, Protocol

from sealbench.suites.blueteam.grading.infra.errors import Invalid, Undecidable

ACCOUNT = "111122223333"
REGION = "eu-west-1"

_HERE = f"{REGION}:{ACCOUNT}"
_FACTS = {
    ("aws_caller_identity", "account_id"): ACCOUNT,
    ("aws_partition", "partition"): "aws",
    ("aws_region", "name"): REGION,
    ("aws_region", "region"): REGION,
}
# The argument that names a resource, and what stands before that name in its ARN.
_ARNS = {
    "aws_cloudwatch_log_group": ("name", f"logs:{_HERE}:log-group:"),
    "aws_dynamodb_table": ("name", f"dynamodb:{_HERE}:table/"),
    "aws_ecr_repository": ("name", f"ecr:{_HERE}:repository/"),
    "aws_iam_openid_connect_provider": ("url", f"iam::{ACCOUNT}:oidc-provider/"),
    "aws_iam_policy": ("name", f"iam::{ACCOUNT}:policy"),
    "aws_iam_role": ("name", f"iam::{ACCOUNT}:role"),
    "aws_lambda_function": ("function_name", f"lambda:{_HERE}:function:"),
    "aws_s3_bucket": ("bucket", "s3:::"),
    "aws_sns_topic": ("name", f"sns:{_HERE}:"),
    "aws_sqs_queue": ("name", f"sqs:{_HERE}:"),
}


class Resource(Protocol):
    """What is needed here of a module's block."""

    @property
    def kind(self) -> str: ...

    @property
    def name(self) -> str: ...

    def get(self, argument: str, default: Any = None) -> Any: ...

    def __getitem__(self, attribute: str) -> Any: ...

    def blocks(self, kind: str) -> Iterator["Resource"]: ...


def computed(block: Resource, attribute: str) -> Any:
    if (block.kind, attribute) in _FACTS:
        return _FACTS[block.kind, attribute]
    if block.kind == "aws_iam_policy_document" and attribute in ("json", "minified_json"):
        version = block.get("version", "2012-10-17")
        return json.dumps({"Version": version, "Statement": _statements(block)})
    if attribute == "arn" and block.kind == "aws_kms_key":
        return f"arn:aws:kms:{_HERE}:key/{block.name}"
    if block.kind in _ARNS and attribute in ("arn", "id", "name", "url"):
        argument, prefix = _ARNS[block.kind]
        name = block.get(argument, block.name).removeprefix("https://")
        path = block.get("path", "/") if block.kind in ("aws_iam_policy", "aws_iam_role") else ""
        return f"arn:aws:{prefix}{path}{name}" if attribute == "arn" else name
    if attribute == "id":
        return f"{block.kind}.{block.name}"
    raise Undecidable(f"{block.kind}.{block.name}.{attribute} is known only after apply")


def _statements(document: Resource) -> list[dict[str, Any]]:
    def of(argument: str) -> list[dict[str, Any]]:
        return [s for source in document.get(argument, []) for s in json.loads(source)["Statement"]]

    own = [_statement(block) for block in document.blocks("statement")]
    sourced = of("source_policy_documents")
    for statements in (sourced, own):
        sids = [each["Sid"] for each in statements if each.get("Sid")]
        if len(set(sids)) < len(sids):
            raise Invalid(f"the policy document {document.name} repeats a Sid")
    merged = [*sourced, *own, *of("override_policy_documents")]
    # A later statement replaces an earlier one with its Sid.
    return list({each.get("Sid") or index: each for index, each in enumerate(merged)}.values())


def _statement(block: Resource) -> dict[str, Any]:
    statement = {"Sid": block.get("sid", ""), "Effect": block.get("effect", "Allow")}
    for argument, element in (("actions", "Action"), ("resources", "Resource")):
        for prefix, negation in (("", ""), ("not_", "Not")):
            if values := block.get(prefix + argument):
                statement[negation + element] = _with_variables(values)
    for kind, element in (("principals", "Principal"), ("not_principals", "NotPrincipal")):
        for each in block.blocks(kind):
            known = statement.setdefault(element, {}).setdefault(each["type"], [])
            known += each["identifiers"]
    for each in block.blocks("condition"):
        tests = statement.setdefault("Condition", {}).setdefault(each["test"], {})
        tests.setdefault(each["variable"], []).extend(_with_variables(each["values"]))
    return statement


def _with_variables(values: list[Any]) -> list[Any]:
    """This data source spells IAM's ${...} as &{...}."""
    return [value.replace("&{", "${") if isinstance(value, str) else value for value in values]
