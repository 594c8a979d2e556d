"""Checks the CUDA build, the fit and the speed of the four 8 GB profiles, with no model download.

Run it again after a stop, and it goes on. docs/gpu-check.md says what it checks.
"""

import argparse
import os
import signal
import sys
from pathlib import Path

from filelock import FileLock, Timeout

from sealbench_profiles import SetupError, build_server, observe_machine
from tests.checks.gpu.check import run_check
from tests.checks.gpu.models import MODELS
from tests.checks.gpu.offline import build_from_pack
from tests.checks.gpu.steps import Load

# On a GPU, the longest prompt fills a profile's context but for its output cap.
LOADS = {"cuda": Load(longest_prompt=12288, prompt=1024, reply=64), "cpu": Load(8, 8, 4)}
SLOTS = {"cuda": [1, 2, 4, 8], "cpu": [1, 2]}


def read_options(arguments):
    parser = argparse.ArgumentParser(prog="check-gpu", description=__doc__)
    add = parser.add_argument
    add("--cpu", action="store_true", help="rehearse without a GPU, on a few tokens")
    add("--profiles", nargs="+", choices=MODELS, default=list(MODELS))
    add("--slots", nargs="+", type=int, choices=range(1, 9), metavar="N", help="from 1 to 8")
    add("--threads", type=int, choices=range(1, 1025), metavar="N", help="of the server")
    add("--out", type=Path, default=Path("runs/gpu-check"), help="for the report and the weights")
    return parser.parse_args(arguments)


class Progress:
    """Prints a line for each task, and for each fifth of it."""

    shown = None

    def __call__(self, task, done, total):
        if (now := (task, 5 * done // (total or 1))) != self.shown:
            self.shown = now
            print(f"{task} {100 * done // total}%" if total else task, file=sys.stderr)


def check(options, pack):
    backend, folder, progress = "cpu" if options.cpu else "cuda", options.out.absolute(), Progress()
    if backend == "cuda" and not observe_machine().cards:
        raise SetupError(
            "No NVIDIA GPU answers nvidia-smi. Install NVIDIA's driver, or rehearse with --cpu."
        )
    # One GPU only, and the same one for the server and for what holds its memory.
    first = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]
    os.environ["CUDA_VISIBLE_DEVICES"] = "" if options.cpu else first
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".lock", blocking=False):
        binary = (
            build_from_pack(pack, backend, progress) if pack else build_server(progress, backend)
        )
        models = {name: MODELS[name] for name in options.profiles}
        slots = sorted(set(options.slots or SLOTS[backend]))
        return run_check(binary, models, slots, LOADS[backend], folder, progress, options.threads)


def main(arguments=None, pack=None):
    """Return the exit code, which means what it does for sealbench itself."""
    options = read_options(arguments)
    try:
        report = check(options, pack)
    except KeyboardInterrupt:
        print("Stopped. The same command goes on from here.", file=sys.stderr)
        return 130
    except Timeout:
        print(f"Another check is using {options.out}. Wait for it to end.", file=sys.stderr)
        return 2
    except (SetupError, OSError) as error:
        print(error, file=sys.stderr)
        return 2
    print(f"{report.markdown()}\nThis report and the server's log are in {options.out}.")
    verdicts = {result.verdict for result in report.results}
    return 1 if "FAILED" in verdicts else 4 if "unchecked" in verdicts else 0


def run(pack=None):
    for stop in (signal.SIGTERM, signal.SIGHUP):  # so that the compilers and the weights go too
        signal.signal(stop, signal.default_int_handler)
    sys.exit(main(pack=pack))


if __name__ == "__main__":
    run()
