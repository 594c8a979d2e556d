"""The change of settings that cures a fault on a server that sealbench manages."""

import json
from dataclasses import dataclass
from typing import get_args

from sealbench.gates.result import GateResult
from sealbench.runs.targets import ManagedTarget
from sealbench.storage import Record
from sealbench_profiles import UNLIMITED, Settings, ThinkTag, fair_budget

SMALLEST_SOUND_CAP = 1024
CONTEXT_STEP = 1024
CARD_SHARE_AFTER_OVERFLOW = 0.85


@dataclass(frozen=True)
class Remedy:
    changes: Record

    def __str__(self) -> str:
        return ", ".join(f"{name} = {json.dumps(value)}" for name, value in self.changes.items())


def find_remedy(
    gate: GateResult, target: ManagedTarget, longest_prompt: int | None
) -> Remedy | None:
    """Each remedy moves one way only, so applying them in turn comes to an end."""
    settings = target.settings
    changes: Record = {}
    if gate.cause in ("thinking_leak", "no_reasoning"):
        changes = _separate_fields(settings, gate.evidence)
    elif gate.cause in ("empty_answer", "answer_in_reasoning"):
        changes = {"thinks": False, "reasoning_budget": 0}
    elif gate.cause in ("unbounded", "thought_used_cap", "cap_too_small"):
        changes = _bound(settings)
    elif gate.cause == "context_too_small":
        changes = _make_room(settings, longest_prompt, target.model.header.trained_context)
    elif gate.cause == "out_of_memory":
        changes = _lighten(target)
    changes = {name: value for name, value in changes.items() if getattr(settings, name) != value}
    return Remedy(changes) if changes else None


def _separate_fields(settings: Settings, evidence: str) -> Record:
    if settings.reasoning_format != "deepseek":
        return {"reasoning_format": "deepseek"}
    leaked = (tag for tag in get_args(ThinkTag) if f"{tag[1:]}' is in content" in evidence)
    return {"think_tag": settings.think_tag or next(leaked, None)}


def _bound(settings: Settings) -> Record:
    cap = settings.output_cap
    if cap == UNLIMITED:
        cap = min(Settings().output_cap, settings.context // 4)
    cap = max(cap, SMALLEST_SOUND_CAP)
    budget, most = settings.reasoning_budget, fair_budget(cap)
    return {"output_cap": cap, "reasoning_budget": budget if 0 <= budget <= most else most}


def _make_room(settings: Settings, longest_prompt: int | None, trained: int | None) -> Record:
    if longest_prompt is None:
        return {}
    needed = longest_prompt + max(settings.output_cap, SMALLEST_SOUND_CAP)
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
