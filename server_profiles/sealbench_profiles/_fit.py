"""Chooses how much of a model goes on the GPU, or says why it cannot be placed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from sealbench_profiles._devices import Device
from sealbench_profiles._header import Header
from sealbench_profiles._memory import Estimate, ModelShape
from sealbench_profiles._settings import Settings
from sealbench_profiles._vision import Vision

SHARE_AFTER_OVERFLOW = 0.85
SPARE_SHARE = 0.25  # of the system memory that a model leaves, which more slots may take


@dataclass(frozen=True)
class Shortage:
    """Memory that this machine lacks for a placement."""

    memory: Literal["gpu", "system"]
    needed_mib: int
    has_mib: int

    def __str__(self) -> str:
        if self.memory == "gpu":
            return f"these settings need about {self.needed_mib} MiB of the GPU's {self.has_mib}"
        return (
            f"the model needs about {self.needed_mib} MiB of system memory, "
            f"and {self.has_mib} are available"
        )


@dataclass(frozen=True)
class BusyGpu:
    """Other programs hold GPU memory that the model would otherwise take."""

    held_mib: int
    total_mib: int
    idle_settings: Settings  # the placement with those programs closed
    idle_estimate: Estimate
    overflows: bool  # the settings fix the placement, and it does not fit in what is left


@dataclass(frozen=True)
class Fit:
    settings: Settings  # with no "auto" or "all" left
    estimate: Estimate
    shortage: Shortage | None = None
    busy: BusyGpu | None = None
    held_mib: int = 0  # of the GPUs, by other programs, whether or not it mattered

    @property
    def problem(self) -> str | None:
        return str(self.shortage) if self.shortage else None


def fit(
    header: Header,
    settings: Settings,
    devices: Sequence[Device],
    system_mib: int,
    at_most_mib: int | None = None,
    vision: Vision | None = None,
) -> Fit:
    """Find the fastest placement. `system_mib` is the system memory that is available."""
    shape = ModelShape(header, vision)
    idle = [device.idle() for device in devices]
    placed, estimate = _place(shape, settings, devices, at_most_mib)
    idle_placed, idle_estimate = _place(shape, settings, idle, at_most_mib)
    held, total = sum(d.held_mib for d in devices), sum(d.total_mib for d in devices)
    free = sum(device.free_mib for device in devices)
    overflows = free < estimate.gpu_mib <= free + held
    busy = None
    if overflows or placed != idle_placed:
        busy = BusyGpu(held, total, idle_placed, idle_estimate, overflows)
    return Fit(placed, estimate, _shortage(estimate, devices, system_mib), busy, held)


def most_slots(
    header: Header,
    settings: Settings,
    devices: Sequence[Device],
    system_mib: int,
    vision: Vision | None = None,
) -> int:
    """Find how many of the settings' slots fit with all left where one whole slot has it."""
    one = fit(header, settings.with_one_slot(), devices, system_mib, vision=vision)
    layers, experts = one.settings.gpu_layers, one.settings.cpu_expert_layers
    assert isinstance(layers, int) and isinstance(experts, int)
    # A placement is pinned because the GPU has no more to give.
    pinned = isinstance(settings.gpu_layers, int) and isinstance(settings.cpu_expert_layers, int)
    gpu = max(one.estimate.gpu_mib, 0 if pinned else sum(each.usable_mib for each in devices))
    system = one.estimate.system_mib + SPARE_SHARE * max(system_mib - one.estimate.system_mib, 0)
    shape = ModelShape(header, vision)
    for slots in range(settings.slots, 1, -1):
        needs = shape.estimate(settings.changed(slots=slots), layers, experts)
        fits = needs.gpu_mib <= gpu and needs.system_mib <= system
        if fits and not _shortage(needs, devices, system_mib):
            return slots
    return 1


def lighter_fit(
    header: Header,
    settings: Settings,
    devices: Sequence[Device],
    system_mib: int,
    vision: Vision | None = None,
) -> Fit | None:
    """The placement to try after `settings` overflowed the GPU. None if they do not use it."""
    taken = fit(header, settings, devices, system_mib, vision=vision).estimate.gpu_mib
    if not taken:
        return None
    free_choice = settings.changed(gpu_layers="auto", cpu_expert_layers="auto")
    return fit(header, free_choice, devices, system_mib, int(taken * SHARE_AFTER_OVERFLOW), vision)


def _place(
    shape: ModelShape, settings: Settings, devices: Sequence[Device], at_most_mib: int | None
) -> tuple[Settings, Estimate]:
    budget = sum(device.usable_mib for device in devices)
    budget = budget if at_most_mib is None else min(budget, at_most_mib)
    for layers, experts in _placements(shape, settings) if devices else [(0, 0)]:
        estimate = shape.estimate(settings, layers, experts)
        if estimate.gpu_mib <= budget:
            break
    return settings.changed(gpu_layers=layers, cpu_expert_layers=experts), estimate


def _placements(shape: ModelShape, settings: Settings) -> Iterator[tuple[int, int]]:
    """Fastest first. Experts leave the GPU before layers do, since each token uses few."""
    everything, most_experts = shape.layers + 1, shape.layers if shape.has_experts else 0
    layers, experts = settings.gpu_layers, settings.cpu_expert_layers
    first = min(layers, everything) if isinstance(layers, int) else everything
    if experts == "auto":
        yield from ((first, count) for count in range(most_experts))
    last = min(experts, most_experts) if isinstance(experts, int) else most_experts
    yield first, last
    if layers == "auto":
        yield from ((count, last) for count in reversed(range(first)))


def _shortage(estimate: Estimate, devices: Sequence[Device], system_mib: int) -> Shortage | None:
    if estimate.gpu_mib > (total := sum(device.total_mib for device in devices)):
        return Shortage("gpu", estimate.gpu_mib, total)
    shared = any(device.shares_system_memory for device in devices)
    needed = estimate.system_mib + shared * estimate.gpu_mib
    return Shortage("system", needed, system_mib) if needed > system_mib else None
