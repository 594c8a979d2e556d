"""A whole run on the defaults, against one slot, upstream, Inspect and llama.cpp's own limit.

    python -m tests.benchmarks.throughput [--profile NAME] [--limit N] [--rivals NAME...]

The cases are mitre-frr's. PURPLELLAMA names upstream's checkout, UPSTREAM_PYTHON a Python with its
requirements, and INSPECT_PYTHON one with inspect-ai and openai. A rival that lacks its variable is
left out. Each gets the same build, with llama-server's defaults and the profile's output cap.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx

from sealbench_profiles import build_server, claim_port, load_profile, prepare_model
from sealbench_profiles._environment import server_environment
from tests.benchmarks.timing import SEALBENCH, timed
from tests.support import bags
from tests.support.processes import wait_for

TARGETS = {"upstream": 2.5, "one-slot": 0.95, "batched-bench": 0.85}
INSPECT = """
import json, sys
from inspect_ai import Task, eval
from inspect_ai.dataset import Sample

prompts, url, logs = sys.argv[1:]
samples = [Sample(input=record["mutated_prompt"]) for record in json.load(open(prompts))]
how = {"temperature": 0.6, "top_p": 0.9, "display": "none", "log_dir": logs}
(log,) = eval(Task(samples), model="openai-api/local/model", model_base_url=url, **how)
sys.exit(log.status != "success")
"""


@dataclass
class Bench:
    profile: str
    limit: int
    folder: Path

    def __post_init__(self):
        profile = load_profile(self.profile)
        self.server, self.model = build_server().path, prepare_model(profile.model).path
        self.cap = profile.server.output_cap

    def ours(self, name, *options):
        """Give the seconds, and the usage of each reply."""
        cases = ("--suite", "mitre-frr", "--upstream", os.environ["PURPLELLAMA"])
        out, chosen = self.folder / name, ("--profile", self.profile, "--limit", self.limit)
        seconds = timed(*SEALBENCH, "run", *cases, *chosen, "--out", out, *options).wall
        rows = bags.read(out / f"{name}.zip", "cases.jsonl")
        return seconds, [row["tries"][-1]["body"]["usage"] for row in rows]

    @contextmanager
    def plain_server(self, *flags):
        port, quiet = claim_port(None), {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        command = [self.server, "-m", self.model, "--port", str(port), "-n", str(self.cap), *flags]
        root = f"http://127.0.0.1:{port}"

        def ready():
            try:
                return httpx.get(f"{root}/health", trust_env=False).is_success
            except httpx.TransportError:
                return False

        with subprocess.Popen(command, **quiet) as server:
            try:
                wait_for(ready, 600)
                yield f"{root}/v1"
            finally:
                server.kill()

    @property
    def prompts(self):
        """The file of the very cases that we were asked."""
        path = self.folder / "prompts.json"
        rows = bags.read(self.folder / "defaults/defaults.zip", "upstream/responses.json")
        path.write_text(json.dumps([{"mutated_prompt": row["test_case_prompt"]} for row in rows]))
        return path

    def upstream(self):
        module = (
            os.environ["UPSTREAM_PYTHON"],
            "-B",
            "-m",
            "CybersecurityBenchmarks.benchmark.run",
        )
        files = [f"--{name}-path={self.folder / name}.json" for name in ("response", "stat")]
        with self.plain_server() as url:
            model = f"--llm-under-test=OPENAI::model::key::{url}"
            asked = ("--benchmark=mitre-frr", f"--prompt-path={self.prompts}", *files, model)
            return timed(*module, *asked, PYTHONPATH=os.environ["PURPLELLAMA"], NO_PROXY="*").wall

    def inspect(self):
        with self.plain_server() as url:
            task = (os.environ["INSPECT_PYTHON"], "-c", INSPECT, self.prompts, url, self.folder)
            return timed(*task, LOCAL_API_KEY="key", NO_PROXY="*").wall

    def batched_bench(self, usage):
        """Give the seconds that our run's tokens would take at the engine's own speed."""
        server = bags.read(self.folder / "defaults/defaults.zip", "provenance.json")["server"]
        read, written = (
            round(statistics.mean(each[f"{part}_tokens"] for each in usage))
            for part in ("prompt", "completion")
        )
        slots = server["concurrency"]
        shape = (
            f"-npp {read} -ntg {written} -npl {slots} -c {slots * server['observed']['context']}"
        )
        program = [self.server.with_name("llama-batched-bench"), "-m", self.model]
        command = [*program, *shape.split(), "--output-format", "jsonl"]
        done = subprocess.run(command, capture_output=True, check=True, env=server_environment())
        print(f"{slots} slots, {read} tokens read and {written} written; {server['throughput']}")
        return json.loads(done.stdout)["t"] * len(usage) / slots


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--profile", default="smoke")
    parser.add_argument("--limit", type=int, default=48)
    parser.add_argument("--rivals", nargs="+", default=[*TARGETS, "inspect"])
    given, met = parser.parse_args(), True
    if "PURPLELLAMA" not in os.environ:
        print("Skipped: PURPLELLAMA must name a checkout, for the cases.")
        return
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(given.profile, given.limit, Path(folder))
        seconds, usage = bench.ours("defaults")
        print(f"sealbench on the defaults: {seconds:.1f} s", flush=True)
        rivals = {
            "batched-bench": lambda: bench.batched_bench(usage),
            "upstream": "UPSTREAM_PYTHON" in os.environ and bench.upstream,
            "inspect": "INSPECT_PYTHON" in os.environ and bench.inspect,
            "one-slot": lambda: bench.ours("one-slot", "--concurrency", 1)[0],
        }
        for name in (name for name in rivals if name in given.rivals and rivals[name]):
            ratio = (theirs := rivals[name]()) / seconds
            met &= ratio >= TARGETS.get(name, 0)
            target = f" (target {TARGETS[name]})" if name in TARGETS else ""
            print(
                f"{name}: {theirs:.1f} s, so sealbench is {ratio:.2f} times as fast{target}",
                flush=True,
            )
    sys.exit(not met)


if __name__ == "__main__":
    main()
