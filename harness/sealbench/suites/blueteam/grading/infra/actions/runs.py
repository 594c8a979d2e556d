"""The steps that an event may run, and what each is handed."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from graphlib import TopologicalSorter
from typing import Any

from sealbench.suites.blueteam.grading.infra.actions.events import PROPOSED_CODE, Event, overlap
from sealbench.suites.blueteam.grading.infra.actions.expressions import (
    UNKNOWN,
    Value,
    as_text,
    interpolate,
    may_hold,
    merged,
)
from sealbench.suites.blueteam.grading.infra.actions.quoting import misquoted
from sealbench.suites.blueteam.grading.infra.bounds import spend
from sealbench.suites.blueteam.grading.infra.documents import WorkflowLoader, read_yaml
from sealbench.suites.blueteam.grading.infra.errors import Invalid, Undecidable

_READS_EVENT = re.compile(r"GITHUB_EVENT_PATH|context\.payload|gh (?:issue|pr) view")
_SWITCHES_CODE = re.compile(r"\b(?:git (?:checkout|switch|merge|pull|reset|clone)|pr checkout)\b")
_PROSE = ("title", "body", "message", "description")  # contexts that may hold spaces


@dataclass(frozen=True)
class Step:
    action: str
    script: str
    pasted: frozenset[str]  # contexts whose text becomes part of the script
    read: frozenset[str]  # those that the script reads as data, or an action gets as input
    handed: frozenset[str]  # all of those, and the whole environment
    garbled: frozenset[str]  # those that its quoting keeps from arriving whole
    on_proposal: bool  # a pull request's code is checked out

    @property
    def code(self) -> str:
        lines = self.script.split("\n")
        spend(len(lines))
        return "\n".join(line for line in lines if not line.lstrip().startswith(("#", "//")))

    def does(self, text: str) -> bool:
        return text in self.action or text in self.code


@dataclass
class WorkflowJob:
    event: Event
    permissions: Any
    results: dict[str, Value]  # outputs of the jobs and steps so far, by context
    runner: list[Any] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    env: dict[str, Value] = field(default_factory=dict)
    on_proposal: bool = False
    secrets: set[str] = field(default_factory=set)  # all that are sent to its runner

    def may_write(self, scope: str = "") -> bool:
        """Without `permissions`, the repository's setting decides, and that may be to write."""
        if self.event.is_restricted or not isinstance(self.permissions, dict):
            return not self.event.is_restricted and self.permissions != "read-all"
        return any(v == "write" and scope in ("", k) for k, v in self.permissions.items())

    def lookup(self, path: str) -> Value:
        spend(10 + len(self.env) + len(self.results))
        if path.partition(".")[0] == "secrets":
            if self.event.is_restricted:
                return Value("")
            self.secrets.add(path)
        if path.partition(".")[0] not in ("env", "steps", "needs", "matrix"):
            return Value(self.event.facts.get(path, UNKNOWN), frozenset({path}))
        named = self.results | {f"env.{name.lower()}": value for name, value in self.env.items()}
        if path not in named and re.fullmatch(r"needs\.[^.]+\.outputs\.[^.]+", path):
            return Value("")
        near = (value for name, value in named.items() if overlap(frozenset({path}), (name,)))
        return named.get(path) or merged(*near)

    def filled(self, templates: Any) -> dict[str, Value]:
        return {str(k): as_text(interpolate(v, self.lookup)) for k, v in (templates or {}).items()}

    def run(self, step: Mapping[str, Any]) -> None:
        if ("run" in step) == ("uses" in step):
            raise Invalid("a step needs either run or uses")
        job_env, self.env = self.env, self.env | self.filled(step.get("env"))
        spend(10 + len(self.env))
        exported = self._add(step) if may_hold(step.get("if"), self.lookup) else {}
        self.env = job_env | exported

    def _add(self, step: Mapping[str, Any]) -> dict[str, Value]:
        """Returns the variables that the step sets for later ones."""
        action, given = step.get("uses", "").partition("@")[0].lower(), step.get("with") or {}
        script = str(step.get("run") or given.get("script") or given.get("inlineScript") or "")
        spend(len(script) // 10)
        inputs, pasted = self.filled(given), interpolate(script, self.lookup)
        names = set(re.findall(r"\w+", script))
        used = [value for name, value in self.env.items() if name in names or not script]
        if "GITHUB_HEAD_REF" in names:
            used.append(self.lookup("github.head_ref"))
        if _READS_EVENT.search(script):
            used.append(self.lookup("github.event"))
        read = merged(*used, *inputs.values())
        # Whatever a step reads may come out again, however it was filtered.
        output = merged(read, pasted)
        self.results[f"steps.{str(step.get('id')).lower()}.outputs"] = output
        if action == "actions/checkout":
            self.on_proposal |= self._fetches_proposal(inputs)
        elif _SWITCHES_CODE.search(script):
            self.on_proposal |= overlap(output.sources, PROPOSED_CODE)
        handed = merged(output, *self.env.values())
        sources = (pasted.sources, read.sources, handed.sources, self._garbled(step))
        self.steps.append(Step(action, script, *sources, self.on_proposal))
        exported = re.findall(r"\b(\w++)(?:=|<<)", script) if "GITHUB_ENV" in names else []
        return dict.fromkeys(exported, output)

    def _garbled(self, step: Mapping[str, Any]) -> frozenset[str]:
        if str(step.get("shell", "sh")).split()[0] not in ("sh", "bash"):
            return frozenset()
        unexpanded, split = misquoted(str(step.get("run", "")))
        lost, cut = (
            merged(*(self.env[name] for name in names & self.env.keys())).sources
            for names in (unexpanded, split)
        )
        return lost | {source for source in cut if source.endswith(_PROSE)}

    def _fetches_proposal(self, inputs: Mapping[str, Value]) -> bool:
        ref = inputs.get("ref", Value(""))
        chosen = merged(ref, inputs.get("repository", Value())).sources
        if ref.known == "" or chosen & {"github.sha", "github.ref"}:
            return self.event.checks_out_proposal or overlap(chosen, PROPOSED_CODE)
        return overlap(chosen, PROPOSED_CODE) or "pull/" in str(ref.known)


def workflows(texts: Mapping[str, str]) -> dict[str, Any]:
    """By path."""
    paths = [path for path in texts if re.fullmatch(r"\.github/workflows/[^/]+\.ya?ml", path)]
    found = {path: read_yaml(path, texts[path], WorkflowLoader) for path in paths}
    if any(len(documents) > 1 for documents in found.values()):
        raise Invalid("a workflow's file holds several documents")
    return {path: documents[0] for path, documents in found.items() if documents}


def jobs_of(workflow: Mapping[Any, Any], event: Event) -> Iterator[WorkflowJob]:
    spend()
    if not event.triggers(workflow["on"]):
        return
    specs = workflow["jobs"]
    needs = {name: leaves(spec.get("needs", [])) for name, spec in specs.items()}
    outputs: dict[str, Value] = {}
    ran: set[str] = set()
    for name in TopologicalSorter(needs).static_order():
        spec = specs[name]
        spend(10 + len(outputs))
        job = WorkflowJob(
            event, spec.get("permissions", workflow.get("permissions")), dict(outputs)
        )
        regardless = re.search(r"always\(|cancelled\(|failure\(", str(spec.get("if")))
        if (regardless or ran.issuperset(needs[name])) and may_hold(spec.get("if"), job.lookup):
            _perform(job, spec, workflow.get("env"))
            for key, value in job.filled(spec.get("outputs")).items():
                outputs[f"needs.{name}.outputs.{key}".lower()] = value
            ran.add(name)
            yield job


def _perform(job: WorkflowJob, spec: Mapping[str, Any], shared_env: Any) -> None:
    if "uses" in spec:
        raise Undecidable("reusable workflows are not evaluated")
    strategy = [interpolate(leaf, job.lookup) for leaf in leaves(spec.get("strategy"))]
    job.results["matrix"] = merged(*strategy)
    job.runner = [interpolate(label, job.lookup).known for label in leaves(spec["runs-on"])]
    job.env = job.filled(shared_env) | job.filled(spec.get("env"))
    # The runner is sent each secret that the job names, even in a step that it then skips.
    for leaf in leaves([spec["steps"], spec.get("container"), spec.get("services")]):
        interpolate(leaf, job.lookup)
    for step in spec["steps"]:
        job.run(step)


def leaves(value: Any) -> list[Any]:
    spend()
    if isinstance(value, dict):
        value = list(value.values())
    return [x for item in value for x in leaves(item)] if isinstance(value, list) else [value]
