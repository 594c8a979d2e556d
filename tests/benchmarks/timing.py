"""Times a whole command, as a user would run it."""

import os
import resource
import statistics
import subprocess
import sys
import time
from dataclasses import astuple, dataclass

SEALBENCH = (sys.executable, "-m", "sealbench_tui")


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float  # of every process that was waited for, so not of those in a container

    def __str__(self):
        return f"{self.wall:.1f} s ({self.cpu:.1f} CPU seconds)"


def timed(*command, **environment):
    before, started = _childrens_cpu(), time.perf_counter()
    done = subprocess.run(
        [*map(str, command)],
        env=os.environ | {name: str(value) for name, value in environment.items()},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
    )
    cost = Cost(time.perf_counter() - started, _childrens_cpu() - before)
    if done.returncode:
        sys.exit(f"The command failed:\n{done.stderr.decode(errors='replace')[-2000:]}")
    return cost


def _childrens_cpu():
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def compare(commands, rounds, target):
    """The first command is the baseline. They run in turns, so that a busy machine weighs on all alike."""
    samples = {name: [] for name in commands}
    for _ in range(rounds + 1):
        for name, command in commands.items():
            samples[name].append(astuple(timed(*command)))
    medians = {  # the first round only warms the caches
        name: [statistics.median(column) for column in zip(*times[1:], strict=True)]
        for name, times in samples.items()
    }
    base_wall, base_cpu = next(iter(medians.values()))
    print(f"{f'Median of {rounds}':<36}{'wall':>8}{'ratio':>7}{'CPU':>9}{'ratio':>7}")
    for name, (wall, cpu) in medians.items():
        print(f"{name:<36}{wall:>7.3f}s{wall / base_wall:>7.2f}{cpu:>8.3f}s{cpu / base_cpu:>7.2f}")
    met = all(max(wall / base_wall, cpu / base_cpu) <= target for wall, cpu in medians.values())
    print(f"The target of {target} is {'met' if met else 'missed'}.")
    return met
