"""What this machine is, as observed."""

import contextlib
import os
import platform
import subprocess
from pathlib import Path
from typing import Any, NamedTuple

import psutil
from pydantic import BaseModel

from sealbench_profiles._channel import AgentGone, ask_agent, server_channel


class Gpu(BaseModel, frozen=True):
    name: str
    memory_mib: int | None
    driver: str


class Machine(BaseModel, frozen=True):
    system: str
    architecture: str
    cpu: str
    cores: int
    memory_mib: int
    cards: list[Gpu]


class GpuUse(NamedTuple):
    name: str
    used_mib: int
    total_mib: int


def observe_machine() -> Machine:
    return Machine(
        system=f"{platform.system()} {platform.release()}",
        architecture=platform.machine(),
        cpu=cpu_field("model name") or platform.machine(),
        cores=usable_cores(),
        memory_mib=psutil.virtual_memory().total >> 20,
        cards=nvidia_gpus(),
    )


def available_memory_mib() -> int:
    """The system memory that a server can take without swapping."""
    return psutil.virtual_memory().available >> 20


def more_memory_advice(kernel: str = platform.release()) -> str:
    """How to make more system memory available on this machine."""
    advice = "Close other programs, or use less context or a smaller model."
    if "microsoft" in kernel.lower():
        advice += (
            " WSL2 gets half of the computer's memory by default: raise `memory` under [wsl2] in "
            "%UserProfile%\\.wslconfig, then run `wsl --shutdown`."
        )
    return advice


def usable_cores() -> int:
    return len(os.sched_getaffinity(0))


def cpu_field(name: str) -> str:
    for line in Path("/proc/cpuinfo").read_text().splitlines():
        key, _, value = line.partition(":")
        if key.strip() == name:
            return value.strip()
    return ""


def _ask_driver(*fields: str) -> list[list[str]]:
    """A row for each GPU. Only the first field may hold a comma."""
    query = ["nvidia-smi", f"--query-gpu={','.join(fields)}", "--format=csv,noheader,nounits"]
    with contextlib.suppress(OSError, subprocess.SubprocessError):  # no driver, so no GPU
        lines = subprocess.check_output(query, text=True, timeout=30, stderr=subprocess.DEVNULL)
        rows = (line.rsplit(", ", len(fields) - 1) for line in lines.splitlines())
        return [row for row in rows if len(row) == len(fields)]
    return []


def _ask_stack(folder: Path, verb: str) -> Any:
    """There only the server's container sees the GPUs, and scoring needs no server."""
    with contextlib.suppress(AgentGone):
        return ask_agent(folder, verb)


def nvidia_gpus() -> list[Gpu]:
    if channel := server_channel():
        return [Gpu(**gpu) for gpu in _ask_stack(channel, "cards") or ()]
    return [
        Gpu(name=name, memory_mib=int(memory) if memory.isdigit() else None, driver=driver)
        for name, memory, driver in _ask_driver("name", "memory.total", "driver_version")
    ]


def gpu_memory_in_use() -> tuple[int, int] | None:
    """MiB used and in all, over every GPU."""
    if channel := server_channel():
        memory = _ask_stack(channel, "gpu_memory")
        return (memory[0], memory[1]) if memory else None
    uses = nvidia_memory()
    return (sum(u.used_mib for u in uses), sum(u.total_mib for u in uses)) if uses else None


def nvidia_memory() -> list[GpuUse]:
    return [
        GpuUse(name, int(used), int(total))
        for name, used, total in _ask_driver("name", "memory.used", "memory.total")
        if (used + total).isdigit()
    ]


def nvidia_capabilities() -> list[int]:
    """The GPUs' compute capabilities, times ten."""
    answers = (row[0].replace(".", "") for row in _ask_driver("compute_cap"))
    return sorted({int(answer) for answer in answers if answer.isdigit()})


def gpu_makers() -> set[str]:
    """Whose display controllers are on the PCI bus, with or without a driver."""
    makers = {"0x10de": "NVIDIA", "0x1002": "AMD", "0x8086": "Intel"}
    return {
        makers[vendor]
        for device in Path("/sys/bus/pci/devices").glob("*")
        if (vendor := (device / "vendor").read_text().strip()) in makers
        and (device / "class").read_text().startswith("0x03")
    }
