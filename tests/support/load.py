"""A busy core."""

import os
import subprocess
from contextlib import contextmanager

CORE = max(os.sched_getaffinity(0))
ON_CORE = ["taskset", "-c", str(CORE)]


@contextmanager
def rivals(count):
    """Each spins on CORE in a session of its own, since the kernel may share a core by session."""
    spin = [*ON_CORE, "sh", "-c", "while :; do :; done"]
    started = [subprocess.Popen(spin, start_new_session=True) for _ in range(count)]
    try:
        yield
    finally:
        for process in started:
            process.kill()
            process.wait()
