"""Replay against --regenerate on one slot, and replay's memory as replies grow."""

import re
import sys
import tempfile
from pathlib import Path

import psutil

from sealbench_profiles import Replayer, Settings, build_server, load_profile, prepare_model
from tests.benchmarks.timing import SEALBENCH, timed
from tests.support import questions

TARGET = 4
SUITE = ("--suite", questions.__file__)


def peak_mib(model, tokens):
    """Read one long reply in a context of 8,192, and give the program's peak memory."""
    request = {"messages": [{"role": "user", "content": "Count."}], "seed": 1}
    with Replayer(build_server(), model, Settings(context=8192, gpu_layers=0)) as reader:
        assert len(reader.read(request, [260] * tokens, lambda: None)["positions"]) == tokens
        (child,) = psutil.Process().children()
        return (
            int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{child.pid}/status").read_text())[1])
            >> 10
        )


def main():
    with tempfile.TemporaryDirectory() as scratch:
        out, long = Path(scratch, "run"), ("--max-tokens", 768, "--limit", 8, "--concurrency", 1)
        timed(*SEALBENCH, "run", "--profile", "smoke", *SUITE, *long, "--out", out)
        check = (*SEALBENCH, "reproduce", out / "run.zip", *SUITE)
        again = timed(*check, "--regenerate", "--out", Path(scratch, "again"))
        replay = timed(*check, "--replay")
    print(f"--regenerate {again}, --replay {replay}")
    print(f"  {again.wall / replay.wall:.1f} times faster (target {TARGET})")
    model = prepare_model(load_profile("smoke").model)
    print("Peak MiB by a reply's tokens:", {n: peak_mib(model, n) for n in (500, 4000)})
    sys.exit(again.wall / replay.wall < TARGET)


if __name__ == "__main__":
    main()
