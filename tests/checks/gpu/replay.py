"""Has the placed model write replies, and replays them on the CPU as `reproduce --replay` would."""

from concurrent.futures import ThreadPoolExecutor

from sealbench.replay.draws import Reading
from sealbench.replay.tolerance import RUN_ODDS, Misses, shortfall_limit
from sealbench_profiles import Replayer
from tests.checks.gpu.traffic import ONLY_WORDS, WrongReply, post

REPLIES = 4
SAMPLER = {"temperature": 0.6, "top_p": 0.9, "logit_bias": ONLY_WORDS}


def written(server, tokens):
    """Give each request with the tokens that it got."""

    def write(seed):
        request = {"messages": [{"role": "user", "content": f"Tell story {seed}."}], "seed": seed}
        request |= SAMPLER | {"max_tokens": tokens}
        evidence = {"return_tokens": True, "verbose": True}
        return request, post(server, "v1/chat/completions", request | evidence)["__verbose"][
            "tokens"
        ]

    with ThreadPoolExecutor(REPLIES) as pool:
        return list(pool.map(write, range(REPLIES)))


def check_replay(result, server, replies):
    """Replay's limits for one back end must hold between two."""
    here = server.settings.with_one_slot().changed(gpu_layers=0, cpu_expert_layers=0, context=1024)
    other = "q8_0" if here.cache_type == "f16" else "f16"
    passes = [_readings(server, each, replies) for each in (here, here.changed(cache_type=other))]
    pairs = list(zip(*passes, strict=True))
    misses, limit = Misses.of(pairs), shortfall_limit(pairs)
    found, honest = (each.sum() / misses.tokens for each in (misses.found, misses.honest))
    shortfall = max(first.shortfall.max() for first, _ in pairs)
    result.figures |= {"Missed": f"{found:.1%} / {honest:.1%}"}
    result.figures |= {"Shortfall": f"{shortfall:.1f} / {limit:.1f}"}
    result.expect(
        misses.odds() >= RUN_ODDS and shortfall <= limit,
        "honest replies are past the limits that replay has for a CPU",
    )


def _readings(server, settings, replies):
    with Replayer(server.binary, server.model, settings) as reader:
        answers = [reader.read(request, tokens, lambda: None) for request, tokens in replies]
    for answer, (request, tokens) in zip(answers, replies, strict=True):
        if len(answer.get("positions", ())) != len(tokens):
            raise WrongReply(f"replay could not follow a reply: {answer.get('error')}")
        yield Reading.of(answer, request["seed"])
