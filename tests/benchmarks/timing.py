"""Times a whole command, as a user would run it."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass

SEALBENCH = (sys.executable, "-m", "sealbench_tui")


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float  # of every process that was waited for, so not of those in a container

    def __str__(self):
        return f"{self.wall:.1f} s ({self.cpu:.1f} CPU seconds)"


def timed(*command, **environment):
    before, started = os.times(), time.monotonic()
    done = subprocess.run(
        [*map(str, command)],
        env=os.environ | {name: str(value) for name, value in environment.items()},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
    )
    wall, after = time.monotonic() - started, os.times()
    if done.returncode:
        sys.exit(f"The command failed:\n{done.stderr.decode(errors='replace')[-2000:]}")
    cpu = after.children_user + after.children_system
    return Cost(wall, cpu - before.children_user - before.children_system)
