"""What this machine is, as observed."""

import contextlib
import os
import platform
import shutil
import subprocess
from pathlib import Path

import psutil
from pydantic import BaseModel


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


def nvidia_cards() -> list[Card]:
    query = ["nvidia-smi", "--query-gpu=name,memory.total,driver_version"]
    with contextlib.suppress(OSError, subprocess.SubprocessError):  # no driver, so no card
        listing = subprocess.check_output(
            [*query, "--format=csv,noheader,nounits"], text=True, timeout=30
        )
        rows = (line.rsplit(", ", 2) for line in listing.splitlines() if line.count(", ") >= 2)
        return [
            Card(name=name, memory_mib=int(memory) if memory.isdigit() else None, driver=driver)
            for name, memory, driver in rows
        ]
    return []


def find_nvcc() -> str | None:
    return shutil.which("nvcc") or shutil.which("nvcc", path="/usr/local/cuda/bin")
