"""Whether the lean build of llama-server is as fast as another build of the same source.

    python -m tests.benchmarks.server_build OTHER_LLAMA_SERVER [GGUF]

Both serve the same requests in turn, on one thread. The figures are the server's CPU seconds, the
least of several rounds, and the replies must be the same. The default model is `smoke`. The toy's
arithmetic is next to nothing, so its row shows what a build spends around a token.
"""

import sys
import tempfile
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import httpx
import psutil

from sealbench_profiles import (
    ModelSource,
    Server,
    Settings,
    build_server,
    load_profile,
    prepare_model,
)
from tests.support.toy_thinker import write_toy

ROUNDS = 5
SETTINGS = Settings(context=2048, threads=1, gpu_layers=0, cpu_expert_layers=0)
ASK = "List the planets as JSON, and describe each at length."
LOADS = {
    "reading": (ASK * 40, {"max_tokens": 1}),
    "writing": (ASK, {"max_tokens": 96}),
    "writing JSON": (ASK, {"max_tokens": 96, "response_format": {"type": "json_object"}}),
}


def ask(server, prompt, options, times):
    """The CPU seconds of one request, and its reply."""
    (process,) = (
        p for p in psutil.Process().children() if p.cmdline()[0] == str(server.binary.path)
    )
    body = {"messages": [{"role": "user", "content": prompt}], "seed": 1, **options}
    before = sum(process.cpu_times()[:2])
    with httpx.Client(headers={"Authorization": f"Bearer {server.key}"}, trust_env=False) as client:
        for _ in range(times):
            reply = client.post(f"{server.url}/chat/completions", json=body, timeout=600)
    return (sum(process.cpu_times()[:2]) - before) / times, reply.raise_for_status().json()


def compare(binaries, source, loads, log, times=1):
    model = prepare_model(source)
    with ExitStack() as stack:
        servers = [stack.enter_context(Server(each, model, SETTINGS, log)) for each in binaries]
        for server in servers:
            server.start()
        for name, (prompt, options) in loads.items():
            rounds = [
                [ask(each, prompt, options, times) for each in servers] for _ in range(ROUNDS)
            ]
            replies = [reply for pair in rounds for _, reply in pair]
            assert all(reply["choices"] == replies[0]["choices"] for reply in replies), name
            lean, other = (min(pair[side][0] for pair in rounds) for side in (0, 1))
            tokens = replies[0]["usage"][
                "prompt_tokens" if name == "reading" else "completion_tokens"
            ]
            print(
                f"{name}, {tokens} tokens: {1000 * lean:.0f} ms against {1000 * other:.0f} ms, "
                f"{other / lean:.2f} times the other's speed"
            )


def main(other, gguf=None):
    lean = build_server(backend="cpu")
    binaries = (lean, replace(lean, path=Path(other).absolute()))
    source = ModelSource(path=Path(gguf)) if gguf else load_profile("smoke").model
    with tempfile.TemporaryDirectory() as scratch:
        log, toy = Path(scratch, "log"), Path(scratch, "toy.gguf")
        compare(binaries, source, LOADS, log)
        write_toy(toy, "endless")
        compare(binaries, ModelSource(path=toy), {"a toy": (ASK, {"max_tokens": 500})}, log, 10)


if __name__ == "__main__":
    main(*sys.argv[1:])
