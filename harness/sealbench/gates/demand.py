"""How much context a suite needs of one server."""

import heapq
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from sealbench.endpoint.acceptance import tokens_at_most
from sealbench.endpoint.client import Client
from sealbench.endpoint.inspection import Observation, prompt_tokens
from sealbench.request import RequestFacts
from sealbench.suites.dialogue import Turn, text_of
from sealbench.suites.suite import Suite

COUNTED_PROMPTS = 100
COUNTED_TOKENS = 1_600_000
SMALLEST_REQUEST_CAP = 1024


@dataclass(frozen=True)
class Need:
    prompt_tokens: int  # of the longest prompt
    counted: bool  # by the server, and not estimated
    request_cap: int | None  # for a suite that sends one


@dataclass(frozen=True)
class Demand:
    suite: Suite
    turns: Callable[[], Iterable[Turn]]  # those that are known before any reply
    later_tokens: int  # what replies may add to them

    def measure(self, client: Client, observed: Observation, request: RequestFacts) -> Need:
        longest = heapq.nlargest(COUNTED_PROMPTS, self.turns(), key=_estimate)
        counts = []
        for turn in longest[: 1 + COUNTED_TOKENS // (_estimate(longest[0]) + 1)]:
            body = {"messages": list(turn.messages), **request.fields(self.suite, turn)}
            if (tokens := prompt_tokens(client, observed, body)) is not None:
                counts.append(tokens + turn.later_tokens)
        tokens = max(counts, default=_estimate(longest[0])) + self.later_tokens
        cap = self.suite.max_tokens
        if cap and observed.context:
            cap = min(cap, max(observed.context - tokens, SMALLEST_REQUEST_CAP))
        if cap and (observed.output_cap or 0) > 0:
            cap = min(cap, observed.output_cap or cap)
        exact = bool(counts) and not (self.later_tokens or longest[0].later_tokens)
        return Need(tokens, exact, cap)


def _estimate(turn: Turn) -> int:
    return tokens_at_most(len(text_of(turn.messages))) + turn.later_tokens
