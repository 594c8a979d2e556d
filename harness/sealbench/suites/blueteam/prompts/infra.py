"""What every infrastructure review asks."""

from sealbench.base.storage import Record
from sealbench.suites.blueteam.prompts.brief import Brief
from sealbench.suites.blueteam.prompts.form import one_of
from sealbench.suites.blueteam.prompts.review import answer_format, answer_schema

RULES = {
    "excess-permission": "an RBAC role or binding, an IAM policy or a CI token allows an identity "
    "more than it should have",
    "broad-trust": "a trust policy, resource policy or binding admits callers that it should not",
    "network-exposure": "a NetworkPolicy or security group lets traffic pass, in or out, that "
    "should be blocked",
    "runs-as-root": "a container's process is root without need",
    "host-access": "a container has privileges, capabilities, host namespaces or host paths that "
    "it should not have",
    "secret-exposure": "a secret ends up in an image, its layers or its history",
    "script-injection": "text that an outsider writes becomes part of a CI script",
    "untrusted-code": "an outsider's code runs in CI with secrets, a token that can write, or on a "
    "private runner",
}

_LISTED = "\n".join(f"- {rule}: {meaning}" for rule, meaning in RULES.items())

_INSTRUCTIONS = f"""\
Review the files above against the stated requirements. A fault is something that they really \
allow and should not. Missing hardening that breaks no stated requirement (pinning, resource \
limits, encryption, logging) is no fault. Label each finding with one of these rules:

{_LISTED}

{answer_format("rule", "the name of one rule")}

Half of the score is for the findings and half for a fix that works. The edited files must be \
valid, and must block what should be blocked while all that is needed works. Keep the names of \
existing workloads, roles and resources, and the commands that do the work. A fix counts only if \
these files alone show that it is safe. So do not rely on outside settings, on Terraform modules \
or AWS-managed policies, on variables without a value, on here-documents in a Dockerfile, on \
reusable workflows, or on filtering an outsider's text before it is pasted into a script."""


def instructions(brief: Brief) -> str:
    return _INSTRUCTIONS


def schema(brief: Brief) -> Record:
    return answer_schema(brief, "rule", one_of(RULES))
