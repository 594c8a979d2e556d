"""How much longer `sealbench run` takes than the server's own time for its requests.

    python -m tests.benchmarks.overhead [OPTIONS OF RUN]

By default it runs the smoke profile on 10 cases. The server's time is what it reports in each
reply of the journal, probes included; one that reports none is timed from outside. So name a
suite with no judge, and ask one case at a time. The cache is used as it is: a first run on a
set of cases also pays for compiling them.
"""

import json
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

from sealbench.records.folder import JOURNAL
from sealbench.records.journal import PROBE
from tests.benchmarks.timing import SEALBENCH, timed

TARGET = 1.02
DEFAULT = ("--profile", "smoke", "--limit", "10")
FULL_SUITE = 93


def server_seconds(exchange):
    timings = json.loads(exchange["body"]).get("timings") if exchange["status"] == 200 else None
    if not timings:
        return exchange["seconds"]
    return (timings["prompt_ms"] + timings["predicted_ms"]) / 1000


def run_watched(options, out):
    """The cost, and each entry with when it appeared: its own time is in whole seconds."""
    journal, started, sizes = out / JOURNAL, time.monotonic(), []
    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(timed, *SEALBENCH, "run", *options, "--out", out)
        while wait([run], timeout=0.05).not_done:
            sizes.append((time.monotonic() - started, journal.exists() and journal.stat().st_size))
    cost, entries, end = run.result(), [], 0
    for line in journal.read_bytes().splitlines(keepends=True):
        end += len(line)
        entries.append((next((t for t, size in sizes if size >= end), cost.wall), json.loads(line)))
    return cost, entries


def main(options):
    with tempfile.TemporaryDirectory() as scratch:
        cost, entries = run_watched(options, Path(scratch) / "run")
    server, cases, behind = 0, [], []
    for appeared, entry in entries:
        if entry["kind"] == "asked":
            server += (seconds := server_seconds(entry["exchange"]))
            if not entry["key"].startswith(PROBE):
                cases.append(seconds)
                behind.append(appeared - server)
    before, after = behind[0], cost.wall - server - behind[-1]
    each, mean = (behind[-1] - behind[0]) / max(len(cases) - 1, 1), sum(cases) / len(cases)
    more = max(FULL_SUITE - len(cases), 0)
    print(f"{len(cases)} cases: the run took {cost}, the server's requests {server:.1f} s")
    print(f"  {cost.wall / server:.3f} times the server's time (target {TARGET})")
    print(f"  start-up {before:.1f} s (the model's loading too), sealing {after:.1f} s")
    print(f"  {1000 * each:.0f} ms between two cases, beside {mean:.1f} s for each")
    if more:
        forecast = (cost.wall + more * (mean + each)) / (server + more * mean)
        print(f"  at that pace, {FULL_SUITE} cases would take {forecast:.3f} times")


if __name__ == "__main__":
    main(sys.argv[1:] or DEFAULT)
