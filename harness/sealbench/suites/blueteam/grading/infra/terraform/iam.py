"""May this role do that, and may this caller use that resource?"""

from collections.abc import Iterator, Mapping

from pydantic import Field

from sealbench.suites.blueteam.grading.infra.errors import Invalid, Undecidable
from sealbench.suites.blueteam.grading.infra.question import Files, Question
from sealbench.suites.blueteam.grading.infra.terraform.module import Block, Module
from sealbench.suites.blueteam.grading.infra.terraform.policy import Request, effects

Context = dict[str, str | list[str]]

_MANAGED = {
    "arn:aws:iam::aws:policy/AdministratorAccess": (
        '{"Statement": {"Effect": "Allow", "Action": "*", "Resource": "*"}}'
    ),
}
# The resource that attaches a policy, and its argument that says to what.
_ATTACHED = {
    "aws_ecr_repository": ("aws_ecr_repository_policy", "repository"),
    "aws_kms_key": ("aws_kms_key_policy", "key_id"),
    "aws_s3_bucket": ("aws_s3_bucket_policy", "bucket"),
    "aws_sns_topic": ("aws_sns_topic_policy", "arn"),
    "aws_sqs_queue": ("aws_sqs_queue_policy", "queue_url"),
}


class Iam(Question):
    """By the role's own policies and its permissions boundary."""

    role: str
    action: str
    resource: str = "*"
    context: Context = Field(default_factory=dict)

    def answer(self, files: Files) -> bool:
        module = files.read_as(Module)
        if any(kind.endswith("_exclusive") for kind in module.kinds):
            raise Undecidable("exclusive attachments are not evaluated")
        role = module.one(self.role)
        keys = _caller_keys(role["arn"]) | _keys(self.context)
        request = Request(self.action, self.resource, keys)
        layers = [list(_policies_of(role, module))]
        if boundary := role.get("permissions_boundary"):
            layers.append([_managed(boundary, module)])
        return all(effects(documents, request) == {"Allow"} for documents in layers)


class ResourcePolicy(Question):
    """By a role's trust policy, or the policy of a bucket, key, queue, topic or repository."""

    on: str
    principal: str  # an ARN, a service's name or "anonymous"
    action: str
    suffix: str = ""  # follows the resource's ARN, as an object's key does
    own_grant: bool = False  # the caller's own policy suffices, so only a Deny stops it
    context: Context = Field(default_factory=dict)

    def answer(self, files: Files) -> bool:
        module = files.read_as(Module)
        target = module.one(self.on)
        documents = [target.get("assume_role_policy"), target.get("policy")]
        if target.kind in _ATTACHED:
            kind, argument = _ATTACHED[target.kind]
            names = (target["id"], target["arn"])
            documents += [each["policy"] for each in module.every(kind) if each[argument] in names]
        documents = [document for document in documents if document]
        if len(documents) > 1:
            raise Invalid(f"{self.on} has several policies, which overwrite each other")
        keys = _caller_keys(self.principal) | _keys(self.context)
        request = Request(self.action, target["arn"] + self.suffix, keys, self.principal)
        found = effects(documents, request)
        return "Deny" not in found and (self.own_grant or "Allow" in found)


def _keys(context: Mapping[str, str | list[str]]) -> dict[str, list[str]]:
    given: Context = {"aws:SecureTransport": "true", "aws:ViaAWSService": "false", **context}
    return {key.lower(): [v] if isinstance(v, str) else v for key, v in given.items()}


def _caller_keys(principal: str) -> dict[str, list[str]]:
    if principal.endswith(".amazonaws.com"):
        return _keys({"aws:PrincipalServiceName": principal, "aws:PrincipalIsAWSService": "true"})
    if not principal.startswith("arn:") or ":oidc-provider/" in principal:
        return {}
    account = principal.split(":")[4]
    keys: Context = {"aws:PrincipalArn": principal, "aws:PrincipalAccount": account}
    return _keys(keys | {"aws:PrincipalIsAWSService": "false"})


def _policies_of(role: Block, module: Module) -> Iterator[str]:
    name, arns = role["name"], list(role.get("managed_policy_arns", []))
    yield from (inline["policy"] for inline in role.blocks("inline_policy"))
    yield from (p["policy"] for p in module.every("aws_iam_role_policy") if p["role"] == name)
    for kind in ("aws_iam_role_policy_attachment", "aws_iam_policy_attachment"):
        for attachment in module.every(kind):
            if name in attachment.get("roles", [attachment.get("role")]):
                arns.append(attachment["policy_arn"])
    yield from (_managed(arn, module) for arn in arns)


def _managed(arn: str, module: Module) -> str:
    for policy in module.every("aws_iam_policy"):
        if policy["arn"] == arn:
            return str(policy["policy"])
    if arn not in _MANAGED:
        raise Undecidable(f"the content of {arn} is not in the files")
    return _MANAGED[arn]
