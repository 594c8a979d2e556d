"""Tokens a second of the smoke model, alone and beside busy programs. Run it with `make bench`."""

import os
import statistics
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

import httpx

from sealbench_profiles import Server, build_server, load_profile, prepare_model
from tests.support.load import rivals

ROUNDS = 3
WAYS = {
    "the default": (None, {}),
    "OpenMP's own spinning": (None, {"GOMP_SPINCOUNT": "300000"}),
    "threads = 1": (1, {}),
}


def tokens_per_second(threads, variables):
    smoke = load_profile("smoke")
    settings = smoke.server.changed(threads=threads, gpu_layers=0, context=1024)
    with (
        tempfile.TemporaryDirectory() as folder,
        patch.dict(os.environ, variables),
        Server(build_server(), prepare_model(smoke.model), settings, Path(folder, "log")) as server,
    ):
        server.start()
        reply = httpx.post(
            f"{server.url}/completions",
            headers={"Authorization": f"Bearer {server.key}"},
            json={"prompt": "Once upon a time", "max_tokens": 32, "ignore_eos": True},
            timeout=600,
            trust_env=False,
        )
    return reply.json()["timings"]["predicted_per_second"]


if __name__ == "__main__":
    print(f"Load average before: {os.getloadavg()[0]:.1f}")
    for count in (0, 2):
        with rivals(count):
            rounds = [[tokens_per_second(*way) for way in WAYS.values()] for _ in range(ROUNDS)]
        speeds = dict(zip(WAYS, map(statistics.median, zip(*rounds, strict=True)), strict=True))
        print(f"{count} busy programs:", ", ".join(f"{k} {v:.1f}" for k, v in speeds.items()))
    sys.exit(speeds["the default"] < speeds["threads = 1"] / 3)
