"""Preflight's verdict on where a managed model would be placed."""

from sealbench.base.faults import Fault, fault
from sealbench.records.gates import Check, check_of
from sealbench_profiles import Fit, Settings


def memory_check(placed: Fit) -> Check:
    estimate = placed.estimate
    evidence = f"about {estimate.system_mib} MiB of system memory"
    if estimate.gpu_mib:
        evidence += f" and {estimate.gpu_mib} MiB of the GPU, for {_on_gpu(placed.settings)}"
    if placed.held_mib:
        evidence += f"; other programs hold {placed.held_mib} MiB of the GPU"
    # A busy GPU comes first, since it may be why system memory is short.
    short = fault("out_of_memory", placed.problem) if placed.problem else None
    return check_of("memory", busy_fault(placed) or short, evidence)


def busy_fault(placed: Fit) -> Fault | None:
    if not (busy := placed.busy):
        return None
    evidence = f"other programs hold {busy.held_mib} of the GPU's {busy.total_mib} MiB, so "
    if busy.overflows:
        evidence += f"the {placed.estimate.gpu_mib} MiB that these settings need do not fit"
    elif placed.settings.gpu_layers:
        evidence += f"it would take {_on_gpu(placed.settings)}, not {_on_gpu(busy.idle_settings)}"
    else:
        evidence += "the model would run on the CPU"
    return fault("gpu_busy", evidence)


def _on_gpu(settings: Settings) -> str:
    experts = settings.cpu_expert_layers
    return f"{settings.gpu_layers} layers" + f" less the experts of {experts}" * bool(experts)
