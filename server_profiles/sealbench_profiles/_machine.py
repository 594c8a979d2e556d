"""What this machine is, as observed."""

import contextlib
import os
import platform
import shutil
import subprocess
from pathlib import Path
from typing import Any

import psutil
from pydantic import BaseModel

from sealbench_profiles._channel import AgentGone, ask_agent, server_channel


class Card(BaseModel, frozen=True):
    name: str
    memory_mib: int | None
    driver: str


class Machine(BaseModel, frozen=True):
    system: str
    architecture: str
    cpu: str
    cores: int
    memory_mib: int
    cards: list[Card]


def observe_machine() -> Machine:
    return Machine(
        system=f"{platform.system()} {platform.release()}",
        architecture=platform.machine(),
        cpu=cpu_field("model name") or platform.machine(),
        cores=usable_cores(),
        memory_mib=psutil.virtual_memory().total >> 20,
        cards=nvidia_cards(),
    )


def usable_cores() -> int:
    return len(os.sched_getaffinity(0))


def cpu_field(name: str) -> str:
    for line in Path("/proc/cpuinfo").read_text().splitlines():
        key, _, value = line.partition(":")
        if key.strip() == name:
            return value.strip()
    return ""


def _ask_driver(*fields: str) -> list[list[str]]:
    """A row for each card. Only the first field may hold a comma."""
    query = ["nvidia-smi", f"--query-gpu={','.join(fields)}", "--format=csv,noheader,nounits"]
    with contextlib.suppress(OSError, subprocess.SubprocessError):  # no driver, so no card
        lines = subprocess.check_output(query, text=True, timeout=30, stderr=subprocess.DEVNULL)
        rows = (line.rsplit(", ", len(fields) - 1) for line in lines.splitlines())
        return [row for row in rows if len(row) == len(fields)]
    return []


def _ask_stack(folder: Path, verb: str) -> Any:
    """There only the server's container sees the cards, and scoring needs no server."""
    with contextlib.suppress(AgentGone):
        return ask_agent(folder, verb)


def nvidia_cards() -> list[Card]:
    if channel := server_channel():
        return [Card(**card) for card in _ask_stack(channel, "cards") or ()]
    return [
        Card(name=name, memory_mib=int(memory) if memory.isdigit() else None, driver=driver)
        for name, memory, driver in _ask_driver("name", "memory.total", "driver_version")
    ]


def gpu_memory_in_use() -> tuple[int, int] | None:
    """MiB used and in all, over every card."""
    if channel := server_channel():
        memory = _ask_stack(channel, "gpu_memory")
        return (memory[0], memory[1]) if memory else None
    rows = [row for row in _ask_driver("memory.used", "memory.total") if "".join(row).isdigit()]
    return (sum(int(r[0]) for r in rows), sum(int(r[1]) for r in rows)) if rows else None


def has_nvidia_hardware() -> bool:
    """True with or without a driver: a display controller of NVIDIA's is on the PCI bus."""
    return any(
        (device / "vendor").read_text().strip() == "0x10de"
        and (device / "class").read_text().startswith("0x03")
        for device in Path("/sys/bus/pci/devices").glob("*")
    )


def find_nvcc() -> str | None:
    return shutil.which("nvcc") or shutil.which("nvcc", path="/usr/local/cuda/bin")
