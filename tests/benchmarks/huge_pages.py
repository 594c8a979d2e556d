"""The server's speed with huge pages and without.

    python -m tests.benchmarks.huge_pages [PROFILE]

Both servers stay up and take short turns, since a machine's own speed drifts by more than this.
"""

import os
import statistics
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

from sealbench.endpoint.client import Client
from sealbench_profiles import Server, build_server, load_profile, prepare_model

ROUNDS, SLOTS = 20, 8


def seconds(server, slots):
    request = {"prompt": ["Once upon a time"] * slots, "n_predict": 12, "ignore_eos": True}
    replies = Client(server.url, server.key).look_up("/completion", request)
    return (replies[0] if slots > 1 else replies)["timings"]["predicted_ms"] / 1000


def main(name="smoke"):
    profile = load_profile(name)
    model = prepare_model(profile.model)
    settings = profile.server.changed(gpu_layers=0, context=1024, slots=SLOTS)
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        huge, small = (
            stack.enter_context(Server(build_server(), model, settings, Path(folder, log)))
            for log in ("huge", "small")
        )
        huge.start()
        with patch.dict(os.environ, GLIBC_TUNABLES=""):
            small.start()
        for slots in (1, SLOTS):
            ratios = [seconds(small, slots) / seconds(huge, slots) for _ in range(ROUNDS)]
            low, middle, high = statistics.quantiles(ratios)
            print(f"{slots} at once: {middle:.2f} times as fast (quartiles {low:.2f}, {high:.2f})")


if __name__ == "__main__":
    main(*sys.argv[1:])
