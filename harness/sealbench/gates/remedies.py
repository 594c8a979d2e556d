"""The change of settings that cures a fault that lies in sealbench's hands."""

import json
import re
from dataclasses import dataclass

from sealbench.gates.result import GateResult
from sealbench.runs.targets import ManagedTarget
from sealbench.storage import Record
from sealbench_profiles import THINK_TAG, UNLIMITED, RequestSettings, Settings, fair_budget

SMALLEST_SOUND_CAP = 1024
CONTEXT_STEP = 1024
CARD_SHARE_AFTER_OVERFLOW = 0.85
_LOWER_EFFORT = {"max": "high", "xhigh": "high", "high": "medium", "medium": "low", None: "low"}


@dataclass(frozen=True)
class Remedy:
    changes: Record
    of_request: bool = False  # else of the managed server

    def __str__(self) -> str:
        return ", ".join(f"{name} = {json.dumps(value)}" for name, value in self.changes.items())


def request_remedy(gate: GateResult, settings: RequestSettings) -> Remedy | None:
    """For a server that someone else runs. No such change alters the result's label."""
    if gate.cause == "proxy_cut" and not settings.stream:
        return Remedy({"stream": True}, of_request=True)
    lower = _LOWER_EFFORT.get(settings.reasoning_effort)
    if gate.cause == "thought_used_cap" and lower:
        return Remedy({"reasoning_effort": lower}, of_request=True)
    return None


def find_remedy(
    gate: GateResult, target: ManagedTarget, longest_prompt: int | None, request_cap: int | None
) -> Remedy | None:
    """Each remedy moves one way only, so applying them in turn comes to an end."""
    settings = target.settings
    changes: Record = {}
    if gate.cause in ("thinking_leak", "no_reasoning", "open_thought"):
        changes = _separate_fields(settings, gate.mark or "")
    elif gate.cause in ("empty_answer", "answer_in_reasoning"):
        changes = {"thinks": False, "reasoning_budget": 0}
    elif gate.cause in ("unbounded", "thought_used_cap", "cap_too_small"):
        changes = _bound(settings, request_cap)
    elif gate.cause == "context_too_small":
        trained = target.model.header.trained_context
        changes = _make_room(settings, longest_prompt, trained, request_cap)
    elif gate.cause == "out_of_memory":
        changes = _lighten(target)
    changes = {name: value for name, value in changes.items() if getattr(settings, name) != value}
    return Remedy(changes) if changes else None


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
    if cap < SMALLEST_SOUND_CAP:
        return {"context": max(trained, settings.context)}
    budget = min(settings.reasoning_budget, fair_budget(cap))
    return {
        "context": max(trained, settings.context),
        "output_cap": cap,
        "reasoning_budget": budget,
    }


def _lighten(target: ManagedTarget) -> Record:
    now = target.fit().estimate.gpu_mib
    if not now:
        return {}
    free_choice = target.settings.changed(gpu_layers="auto", cpu_expert_layers="auto")
    placed = target.fit(free_choice, int(now * CARD_SHARE_AFTER_OVERFLOW)).settings
    return {"gpu_layers": placed.gpu_layers, "cpu_expert_layers": placed.cpu_expert_layers}
