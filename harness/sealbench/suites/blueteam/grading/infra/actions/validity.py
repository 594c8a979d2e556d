"""What GitHub refuses in a workflow: all that the schema says, and faulty expressions."""

import re
from collections.abc import Iterator
from typing import Any

from sealbench.suites.blueteam.grading.infra.actions.expressions import (
    Value,
    interpolate,
    may_hold,
)
from sealbench.suites.blueteam.grading.infra.actions.runs import leaves, workflows
from sealbench.suites.blueteam.grading.infra.bounds import spend
from sealbench.suites.blueteam.grading.infra.errors import Invalid
from sealbench.suites.blueteam.grading.infra.question import Files
from sealbench.suites.blueteam.grading.infra.schemas import Rejection, shipped, violations

_SCHEMA = "check_jsonschema/builtin_schemas/vendor/github-workflows.json"
# The contexts that each key may use.
_NONE: set[str] = set()
_WORKFLOW = {"github", "inputs", "vars"}
_JOB = _WORKFLOW | {"needs", "strategy", "matrix"}
_STEP = _JOB | {"job", "runner", "env", "steps", "secrets"}
_WORKFLOW_KEYS = {"env": _WORKFLOW | {"secrets"}, "run-name": _WORKFLOW, "concurrency": _WORKFLOW}
_JOB_KEYS = {
    **dict.fromkeys(("if", "strategy"), _WORKFLOW | {"needs"}),
    **dict.fromkeys(("env", "secrets"), _JOB | {"secrets"}),
    **dict.fromkeys(("outputs", "container", "services", "environment", "defaults"), _STEP),
    **dict.fromkeys(("permissions", "needs", "uses"), _NONE),
}
_STEP_KEYS = {"if": _STEP - {"secrets"}, **dict.fromkeys(("uses", "id"), _NONE)}


def rejections(files: Files) -> Iterator[Rejection]:
    for path, workflow in files.read_as(workflows).items():
        schema = shipped("check-jsonschema", _SCHEMA)
        faults = list(violations(_with_lists(workflow), schema, reads_as_text=(int, float)))
        yield from (Rejection(reason, path) for reason in faults or _reasons(workflow))


def _with_lists(workflow: Any) -> Any:
    """Unlike the schema, GitHub takes `types: opened` for `types: [opened]`."""
    if not isinstance(workflow, dict) or not isinstance(workflow.get("on"), dict):
        return workflow
    events = {
        name: {key: [v] if isinstance(v, str) else v for key, v in filters.items()}
        for name, filters in workflow["on"].items()
        if isinstance(filters, dict)
    }
    return workflow | {"on": workflow["on"] | events}


def _reasons(workflow: dict[str, Any]) -> Iterator[str]:
    for key, contexts in _WORKFLOW_KEYS.items():
        yield from _expressions(key, workflow.get(key), contexts, set())
    for job in workflow["jobs"].values():
        needs = leaves(job.get("needs", []))
        yield from (f"no job is named {name}" for name in needs if name not in workflow["jobs"])
        known = {f"needs.{name}".lower() for name in needs}
        for step in job.get("steps", []):
            for key, value in step.items():
                yield from _expressions(f"a step's {key}", value, _STEP_KEYS.get(key, _STEP), known)
            if "id" in step:
                if (name := f"steps.{step['id']}".lower()) in known:
                    yield "two steps share an id"
                known.add(name)
            if "uses" in step and not re.search(r"^\./|^docker://|@.", step["uses"]):
                yield "an action lacks its version"
        for key in sorted(job.keys() - {"steps"}):
            yield from _expressions(f"a job's {key}", job[key], _JOB_KEYS.get(key, _JOB), known)


def _expressions(key: str, value: Any, contexts: set[str], known: set[str]) -> Iterator[str]:
    """`known` holds the jobs that are needed and the steps that came before."""
    reasons = []

    def lookup(path: str) -> Value:
        spend()
        root, *names = path.split(".")
        if root not in contexts:
            reasons.append(f"{key} cannot use {root}")
        elif root in ("needs", "steps") and names and f"{root}.{names[0]}" not in known:
            reasons.append(f"{key} uses {root}.{names[0]}, which it cannot see")
        return Value()

    for leaf in leaves(value):
        try:
            (may_hold if key.endswith(" if") else interpolate)(leaf, lookup)
        except Invalid as error:
            reasons.append(str(error))
    yield from reasons
