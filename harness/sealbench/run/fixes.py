"""The fix for a stopped gate: advice, and a change of settings where one cures the fault."""

import json
import re
from dataclasses import dataclass, field

from sealbench.base.storage import Record
from sealbench.records.gates import GateResult
from sealbench.run.advice import advice
from sealbench.run.managed import ManagedBackend
from sealbench.run.models import ModelHandle
from sealbench_profiles import (
    THINK_TAG,
    UNLIMITED,
    Fit,
    RequestSettings,
    Settings,
    fair_budget,
    more_memory_advice,
)

SMALLEST_SOUND_CAP = 1024
CONTEXT_STEP = 1024
LEAST_GPU_SHARE = 0.75  # of what the model would take of an idle GPU
_LOWER_EFFORT = {"max": "high", "xhigh": "high", "high": "medium", "medium": "low", None: "low"}


@dataclass(frozen=True)
class Fix:
    """What to do about a stopped gate, and the change of settings that does it, if one does."""

    advice: str
    changes: Record = field(default_factory=dict)
    of_profile: bool = False  # the advice is then only to make those changes

    @property
    def shown(self) -> str:
        return ", ".join(f"{name} = {json.dumps(value)}" for name, value in self.changes.items())

    def sentence(self, trigger: str) -> str:
        """Say it to a person, for whom `trigger` applies the changes."""
        if self.of_profile:
            return f"{self.advice}; {trigger} does that and tries again."
        return self.advice + f" {trigger} sets {self.shown} and tries again." * bool(self.changes)


def find_fix(gate: GateResult, model: ModelHandle | None, longest_prompt: int | None) -> Fix:
    """Each change moves one way only, so applying them in turn comes to an end."""
    assert gate.cause
    if model is None:
        return Fix(advice(gate.cause, None, gate.role))
    request = model.spec.request.settings
    if not isinstance(backend := model.backend, ManagedBackend):
        text = advice(gate.cause, model.server.observed.software, gate.role, gate.mark, False)
        return Fix(text, _request_changes(gate, request))
    if gate.cause == "gpu_busy":
        return Fix(advice(gate.cause, None, gate.role), _take_what_is_free(backend.fit()))
    if gate.cause == "out_of_memory":
        shortage = backend.fit().shortage
        if shortage and shortage.memory == "system":  # fewer GPU layers would make it worse
            return Fix(more_memory_advice())
    own = model.suite.max_tokens  # it applies where it is below the server's
    cap = request.max_tokens or (own if own and own < backend.settings.output_cap else None)
    if changes := _server_changes(gate, backend, longest_prompt, cap):
        whose = "the" if model.role == "model" else f"the {gate.role}'s"
        return Fix(f"Set {Fix('', changes).shown} in {whose} profile", changes, of_profile=True)
    return Fix(advice(gate.cause, None, gate.role, gate.mark))


def _request_changes(gate: GateResult, settings: RequestSettings) -> Record:
    """No such change alters the result's label."""
    if gate.cause == "proxy_cut" and not settings.stream:
        return {"stream": True}
    lower = _LOWER_EFFORT.get(settings.reasoning_effort)
    return {"reasoning_effort": lower} if gate.cause == "thought_used_cap" and lower else {}


def _server_changes(
    gate: GateResult, backend: ManagedBackend, longest_prompt: int | None, request_cap: int | None
) -> Record:
    settings = backend.settings
    changes: Record = {}
    if gate.cause in ("thinking_leak", "no_reasoning", "open_thought"):
        changes = _separate_fields(settings, gate.mark or "")
    elif gate.cause in ("empty_answer", "answer_in_reasoning"):
        changes = {"thinks": False, "reasoning_budget": 0}
    elif gate.cause in ("unbounded", "thought_used_cap", "cap_too_small"):
        changes = _bound(settings, request_cap)
    elif gate.cause == "context_too_small":
        trained = backend.file.header.trained_context
        changes = _make_room(settings, longest_prompt, trained, request_cap)
    elif gate.cause == "out_of_memory" and (lighter := backend.lighter_fit()):
        changes = _placement(lighter)
    return {name: value for name, value in changes.items() if getattr(settings, name) != value}


def _separate_fields(settings: Settings, mark: str) -> Record:
    if settings.reasoning_format != "deepseek":
        return {"reasoning_format": "deepseek"}
    tag = mark.replace("/", "", 1)
    return {"think_tag": settings.think_tag or (tag if re.match(THINK_TAG, tag) else None)}


def _bound(settings: Settings, request_cap: int | None) -> Record:
    cap = settings.output_cap
    if cap == UNLIMITED:
        cap = min(Settings().output_cap, settings.context // 4)
    cap = max(cap, SMALLEST_SOUND_CAP)
    budget, most = settings.reasoning_budget, fair_budget(request_cap or cap)
    cap = settings.output_cap if request_cap else cap  # the request's overrides it
    return {"output_cap": cap, "reasoning_budget": budget if 0 <= budget <= most else most}


def _make_room(
    settings: Settings, longest_prompt: int | None, trained: int | None, request_cap: int | None
) -> Record:
    if longest_prompt is None:
        return {}
    needed = longest_prompt + max(request_cap or settings.output_cap, SMALLEST_SOUND_CAP)
    needed += -needed % CONTEXT_STEP
    if needed <= (trained or needed):
        return {"context": max(needed, settings.context)}
    assert trained
    # Past the trained context a model talks nonsense, so the reply gives way instead.
    cap = min(settings.output_cap, trained - longest_prompt)
    whole = {"context": max(trained, settings.context)}
    if cap < SMALLEST_SOUND_CAP:
        return whole
    budget = min(settings.reasoning_budget, fair_budget(cap))
    return whole | {"output_cap": cap, "reasoning_budget": budget}


def _take_what_is_free(placed: Fit) -> Record:
    """Never a placement so slow that --fix would amount to a run on the CPU."""
    busy = placed.busy
    if not busy or busy.overflows:
        return {}
    enough = placed.estimate.gpu_mib >= LEAST_GPU_SHARE * busy.idle_estimate.gpu_mib
    return _placement(placed) if enough else {}


def _placement(placed: Fit) -> Record:
    return placed.settings.model_dump(include={"gpu_layers", "cpu_expert_layers"})
