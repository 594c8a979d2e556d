"""Times commands against a baseline, in turns, so that a busy machine weighs on all alike."""

import resource
import statistics
import subprocess
import sys
import time

SEALBENCH = [sys.executable, "-m", "sealbench_tui"]


def _seconds(command):
    def used():
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.perf_counter(), children.ru_utime + children.ru_stime

    before = used()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return [end - start for start, end in zip(before, used(), strict=True)]


def compare(commands, rounds, target):
    """The first command is the baseline. Returns whether every ratio of medians is within target."""
    samples = {name: [] for name in commands}
    for _ in range(rounds + 1):
        for name, command in commands.items():
            samples[name].append(_seconds(command))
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
