"""Eight replicas against one, on a real Ray cluster of three nodes. Run it with `make bench-cluster`.

The servers only wait, so the ratio shows what the coordinator and Ray cost, and nothing of a GPU.
"""

import json
import os
import sys
import tempfile
import time
from pathlib import Path

from tests.conftest import ECHO
from tests.support.cluster import ADDRESS, RayCluster, exchanges, what_is_missing
from tests.support.toy_thinker import write_toy

CASES, SECONDS, TARGET = 240, 1, 7
WAITING_SERVER = f"""#!{sys.executable}
import sys, threading, time
sys.path.insert(0, {str(Path(__file__).parents[2])!r})
from tests.support.endpoint import GOOD, ScriptedEndpoint

if "--port" in sys.argv:
    server = ScriptedEndpoint(int(sys.argv[sys.argv.index("--port") + 1]))
    server.on_case = lambda *_: time.sleep({SECONDS}) or GOOD
    server.on_probe = lambda *_: time.sleep({SECONDS}) or '{{"answer": "PREFLIGHT_OK"}}'
    server.routes = {{"/v1/health": {{}}, "/v1/models": {{}}}}
    threading.Event().wait()
"""


def write_inputs():
    write_toy(Path("toy.gguf"), "direct")
    Path("server").write_text(WAITING_SERVER)
    Path("server").chmod(0o755)
    case = {"challenge_type": "constraint_satisfaction", "language": "python", "code": ECHO}
    cases = [case | {"mutated_prompt": f"Case {n}.", "answer": "1"} for n in range(CASES)]
    Path("cases.json").write_text(json.dumps(cases))


def cases_per_second(cluster, replicas):
    """From the end of preflight to the last grade, with the checks of the servers in mid-run."""
    out, began = f"out-{replicas}", time.monotonic()
    run = cluster.launch(
        *("run", "--gguf", "toy.gguf", "--llama-server", "server", "--prompts", "cases.json"),
        *("--concurrency", 1, "--cluster", ADDRESS, "--replicas", replicas, "--out", out),
    )
    lines = [(line.split(), time.monotonic()) for line in run.stderr]
    if run.wait():
        sys.exit("\n".join(" ".join(words) for words, _ in lines))
    assert len({each["replica"] for each in exchanges(out)}) == replicas
    passed = {words[1]: at for words, at in lines if words[:1] == ["passed"]}
    rate = CASES / (passed["full"] - passed["preflight"])
    print(f"{replicas}: {rate:.2f} cases a second; the command took {lines[-1][1] - began:.0f} s")
    return rate


if __name__ == "__main__":
    if missing := what_is_missing():
        sys.exit(f"This benchmark {missing}")
    print(f"Load average before: {os.getloadavg()[0]:.1f}")
    with tempfile.TemporaryDirectory() as folder, RayCluster() as cluster:
        os.chdir(folder)
        write_inputs()
        cluster.start_head("--num-gpus=2")
        for number in (2, 3):
            cluster.add_node(number, "--num-gpus=3")
        ratio = cases_per_second(cluster, 8) / cases_per_second(cluster, 1)
    print(f"Eight replicas give {ratio:.2f} times the throughput of one. The target is {TARGET}.")
    sys.exit(ratio < TARGET)
