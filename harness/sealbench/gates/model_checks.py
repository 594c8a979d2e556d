"""Preflight on the model: whether it fits, where it landed, which it is, and its template."""

from collections.abc import Iterable

from sealbench.endpoint.inspection import Observation
from sealbench.faults import fault
from sealbench.gates.result import Check, judged, unknown
from sealbench.runs.targets import ManagedTarget, RemoteTarget, Target
from sealbench.suites.dialogue import Turn
from sealbench.text import quote
from sealbench_profiles import observe_machine, reads_clock


def memory(target: ManagedTarget) -> Check:
    placed = target.fit()
    if placed.problem:
        return judged("memory", fault("out_of_memory", placed.problem), "")
    settings, estimate = placed.settings, placed.estimate
    evidence = f"about {estimate.system_mib} MiB of system memory"
    if estimate.gpu_mib:
        evidence += f" and {estimate.gpu_mib} MiB of the card, for {settings.gpu_layers} layers"
    if estimate.gpu_mib and settings.cpu_expert_layers:
        evidence += f" less the experts of {settings.cpu_expert_layers}"
    return judged("memory", None, evidence)


def device(target: ManagedTarget) -> Check:
    placement = target.placement()
    if placement is None:
        return unknown("device", "where it put the model")
    if placement.gpu_layers:
        evidence = f"{placement.gpu_layers} layers take {placement.gpu_mib} MiB of the card"
        return judged("device", None, evidence)
    if target.for_gpu or observe_machine().cards:
        evidence = "the model is on the CPU, not a GPU, and will be slow: see `sealbench doctor`"
        return Check(name="device", passed=True, evidence=evidence, warning=True)
    return judged("device", None, f"the model takes {placement.system_mib} MiB, on the CPU")


def identity(target: Target, observed: Observation) -> Check:
    if isinstance(target, ManagedTarget):
        model = target.model
        evidence = f"{model.path.name} has SHA256 {model.sha256}"
        if model.pinned_sha256 not in (None, model.sha256):
            evidence += f", but {model.pinned_sha256} is pinned"
            return judged("model", fault("pin_mismatch", evidence), "")
        return judged("model", None, f"{evidence}, on llama.cpp {observed.build}")
    if isinstance(target, RemoteTarget) and (stated := target.stated):
        weights = sum(stated.header.tensor_bytes.values())
        served = (observed.model_identity or {}).get("bytes")
        if served and not 0.99 * weights <= served <= 1.01 * stated.size:
            evidence = f"{stated.path.name} has {weights} bytes of weights, but {served} are served"
            return judged("model", fault("pin_mismatch", evidence), "")
        return judged("model", None, f"{stated.path.name}, as stated, has SHA256 {stated.sha256}")
    if observed.model_identity:
        served = quote(observed.model_file or str(next(iter(observed.model_identity.values()))))
        return judged("model", None, f"{observed.software} serves {served}")
    return unknown("model", "which file it serves")


def template(target: Target, observed: Observation, turns: Iterable[Turn]) -> Check:
    own = (
        target.has_template
        if isinstance(target, ManagedTarget)
        else not observed.template_is_fallback
    )
    if not own:
        evidence = "the model has no chat template, so the server uses a generic fallback"
        return judged("template", fault("no_template", evidence), "")
    roles = {message["role"] for turn in turns for message in turn.messages}
    if observed.system_role is False and "system" in roles:
        evidence = "it has no system turn, so the server would merge that text into the user's"
        return judged("template", fault("no_system_role", evidence), "")
    if observed.chat_template is None:
        return unknown("template", "its chat template")
    if reads_clock(observed.chat_template) and not isinstance(target, ManagedTarget):
        return judged("template", None, "it is recorded, and shows the model the server's date")
    return judged("template", None, "the template in effect is recorded")
