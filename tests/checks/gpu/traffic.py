"""Has a running server read and write tokens, and times it."""

import math
import random
import time
from concurrent.futures import ThreadPoolExecutor

import httpx

from tests.support.shapes import TOKENS

TIMEOUT_SECONDS = 600
WORDS = range(len(TOKENS), len(TOKENS) + 4096)
# A lone byte is not text, and an end mark would cut the reply short.
ONLY_WORDS = [[token, False] for token in range(len(TOKENS))]


class WrongReply(Exception):
    """The server gave no reply, or one that a sound server would not give."""


def reading_speed(server, tokens):
    """Tokens a second for one prompt, which must lead to finite logits."""
    reply = _complete(server, random.Random(0).choices(WORDS, k=tokens), 1, n_probs=1)
    (likeliest,) = reply["completion_probabilities"][0]["top_logprobs"]
    if not math.isfinite(likeliest["logprob"] or math.nan):  # JSON has null for NaN
        raise WrongReply("the logits are not finite")
    return reply["timings"]["prompt_per_second"]


def writing_speed(server, tokens):
    """Tokens a second in all, with every slot busy. A prompt of one token is one more step."""
    slots, start = server.settings.slots, time.perf_counter()
    with ThreadPoolExecutor(slots) as pool:
        try:
            list(pool.map(lambda n: _complete(server, [WORDS[n]], tokens, seed=n), range(slots)))
        except BaseException:
            server.stop()  # or the pool would wait for every reply
            raise
    return slots * tokens / (time.perf_counter() - start)


def _complete(server, prompt, tokens, **options):
    request = {"prompt": prompt, "n_predict": tokens, "logit_bias": ONLY_WORDS, **options}
    reply = post(server, "completion", request)
    if (done := (reply["tokens_evaluated"], reply["tokens_predicted"])) != (len(prompt), tokens):
        raise WrongReply(f"it read and wrote {done} tokens, not {(len(prompt), tokens)}")
    return reply


def post(server, route, request):
    try:
        response = httpx.post(
            f"{server.url.removesuffix('/v1')}/{route}",
            headers={"Authorization": f"Bearer {server.key}"},
            json=request,
            timeout=TIMEOUT_SECONDS,
            trust_env=False,
            verify=False,  # plain HTTP, and loading the certificates would be timed too
        )
    except httpx.TransportError as error:
        ended = server.has_ended(within=5)
        raise WrongReply(f"the server ended: {server.log_errors()}" if ended else error) from error
    if response.is_error:
        raise WrongReply(f"HTTP {response.status_code}: {response.text[:200]}")
    return response.json()
