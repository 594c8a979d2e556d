"""Chooses how much of a model goes on the card, or says why it cannot be placed."""

import contextlib
import re
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from sealbench_profiles._channel import ask_agent, server_channel
from sealbench_profiles._header import Header
from sealbench_profiles._memory import Estimate, ModelShape
from sealbench_profiles._settings import Settings

# Kept free on each card, for the driver and a desktop. The choice follows the card's size, and
# so is the same at every start, unless other programs hold more than the difference.
RESERVED_OF_TOTAL_MIB = 1024
RESERVED_OF_FREE_MIB = 384

_DEVICE = re.compile(r"^\s+\S+: (.+) \((\d+) MiB, (\d+) MiB free\)$", re.MULTILINE)


@dataclass(frozen=True)
class Device:
    name: str
    total_mib: int
    free_mib: int

    @property
    def usable_mib(self) -> int:
        return min(self.total_mib - RESERVED_OF_TOTAL_MIB, self.free_mib - RESERVED_OF_FREE_MIB)


@dataclass(frozen=True)
class Fit:
    settings: Settings  # with no "auto" or "all" left
    estimate: Estimate
    problem: str | None


def list_devices(server: Path) -> list[Device]:
    """The cards that this build can use, which a CPU build's list leaves out."""
    if channel := server_channel():
        return [Device(**device) for device in ask_agent(channel, "devices")]
    with contextlib.suppress(OSError, subprocess.SubprocessError):  # loading will say why
        listing = subprocess.run(
            [server, "--list-devices"], cwd="/", capture_output=True, errors="replace", timeout=60
        )
        return [
            Device(name, int(total), int(free))
            for name, total, free in _DEVICE.findall(listing.stdout)
            if int(total)  # a BLAS library is listed too, with no memory
        ]
    return []


def fit(
    header: Header,
    settings: Settings,
    devices: Sequence[Device],
    system_mib: int,
    at_most_mib: int | None = None,
) -> Fit:
    shape = ModelShape(header)
    budget = sum(max(device.usable_mib, 0) for device in devices)
    budget = budget if at_most_mib is None else min(budget, at_most_mib)
    for layers, experts in _placements(shape, settings) if devices else [(0, 0)]:
        estimate = shape.estimate(settings, layers, experts)
        if estimate.gpu_mib <= budget:
            break
    problem = None
    if estimate.gpu_mib > (card_mib := sum(device.total_mib for device in devices)):
        problem = f"these settings need about {estimate.gpu_mib} MiB of the card's {card_mib}"
    elif estimate.system_mib > system_mib:
        problem = (
            f"the model needs about {estimate.system_mib} MiB of system memory, "
            f"and this machine has {system_mib}"
        )
    return Fit(settings.changed(gpu_layers=layers, cpu_expert_layers=experts), estimate, problem)


def _placements(shape: ModelShape, settings: Settings) -> Iterator[tuple[int, int]]:
    """Fastest first. Experts leave the card before layers do, since each token uses few."""
    everything, most_experts = shape.layers + 1, shape.layers if shape.has_experts else 0
    layers, experts = settings.gpu_layers, settings.cpu_expert_layers
    first = min(layers, everything) if isinstance(layers, int) else everything
    if experts == "auto":
        yield from ((first, count) for count in range(most_experts))
    last = min(experts, most_experts) if isinstance(experts, int) else most_experts
    yield first, last
    if layers == "auto":
        yield from ((count, last) for count in reversed(range(first)))
