"""The GPUs that a build of llama-server will use, and how much of each is taken."""

import re
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from sealbench_profiles._channel import ask_agent, server_channel
from sealbench_profiles._environment import server_environment
from sealbench_profiles._machine import GpuUse, nvidia_memory

# Kept free on each GPU, for the driver and a desktop. The choice follows the GPU's size, and
# so is the same at every start, unless other programs hold more than the difference.
RESERVED_OF_TOTAL_MIB = 1024
RESERVED_OF_FREE_MIB = 384

# Only the debug log tells an integrated GPU from a discrete one. Reading --gpu-layers starts
# the back ends, and --log-disable writes out the log, which the listing's exit would drop.
_LIST = ("--verbosity", "5", "--gpu-layers", "0", "--log-disable", "--list-devices")
_DEVICE = re.compile(r"^\s+(\S+): (.+) \((\d+) MiB, (\d+) MiB free\)$", re.MULTILINE)
_VULKAN = re.compile(r"ggml_vulkan: (\d+) = .* \| uma: ([01]) .*(\n.*Device type is CPU)?")


@dataclass(frozen=True)
class Device:
    name: str
    total_mib: int
    free_mib: int
    driver_mib: int = 0  # not free, and not held by any program either
    shares_system_memory: bool = False  # an integrated GPU, or a software driver

    @property
    def held_mib(self) -> int:
        """What other programs hold."""
        return max(self.total_mib - self.free_mib - self.driver_mib, 0)

    @property
    def usable_mib(self) -> int:
        of_total = self.total_mib - RESERVED_OF_TOTAL_MIB
        return max(min(of_total, self.free_mib - RESERVED_OF_FREE_MIB), 0)

    def idle(self) -> Self:
        """This device as it would be with the other programs closed."""
        return replace(self, free_mib=self.free_mib + self.held_mib)


def list_devices(server: Path) -> list[Device]:
    """The GPUs that this build will use, which for a CPU build is none."""
    if channel := server_channel():
        return [Device(**device) for device in ask_agent(channel, "devices")]
    try:
        listing = subprocess.run(
            [server, *_LIST],
            cwd="/",
            env=server_environment(),
            capture_output=True,
            errors="replace",
            timeout=60,
        )
    except (OSError, subprocess.SubprocessError):
        return []  # loading will say why
    return read_devices(listing.stdout, listing.stderr, nvidia_memory())


def read_devices(listing: str, log: str, nvidia: list[GpuUse]) -> list[Device]:
    vulkan = _VULKAN.findall(log)
    integrated = {f"Vulkan{number}" for number, uma, _ in vulkan if uma == "1"}
    shared = integrated | {f"Vulkan{number}" for number, _, software in vulkan if software}
    devices = {}
    for label, name, total, free in _DEVICE.findall(listing):
        device = Device(name, int(total), int(free), shares_system_memory=label in shared)
        same_name = [use for use in nvidia if use.name == name]
        device = _with_use(device, same_name[0]) if len(same_name) == 1 else device
        if device.total_mib:  # a BLAS library is listed too, with no memory
            devices[label] = device
    # llama.cpp leaves an integrated GPU unused beside any other.
    discrete = [device for label, device in devices.items() if label not in integrated]
    return discrete or list(devices.values())


def _with_use(device: Device, use: GpuUse) -> Device:
    """Correct CUDA's figures by nvidia-smi's, which count what programs really hold.

    Under Windows and WSL2, CUDA calls about 1 GiB of an idle GPU taken, and may call another
    program's memory free. A GPU too full to open is listed with no memory at all.
    """
    total = device.total_mib or use.total_mib
    unheld = max(total - use.used_mib, 0)
    free = min(device.free_mib, unheld)
    return replace(device, total_mib=total, free_mib=free, driver_mib=unheld - free)
