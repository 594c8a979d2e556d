import shutil
import subprocess
import sys
import time

import psutil


def launch(*arguments, **options):
    command = [sys.executable, "-m", "sealbench_tui", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options)


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)
    return value


def servers_of(model):
    """The live llama-server processes that were given this model file."""
    return [
        process
        for process in psutil.process_iter(["name", "cmdline"])
        if process.info["name"] == "llama-server" and str(model) in (process.info["cmdline"] or [])
    ]


def copy_server(server, folder):
    """A native build has its libraries in lib/, and the image's has them in bin/."""
    for part in ("bin", "lib"):
        if (source := server.path.parents[1] / part).exists():
            shutil.copytree(source, folder / part, symlinks=True)
