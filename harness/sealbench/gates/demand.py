"""How much context a suite needs of one server."""

import heapq
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from sealbench.endpoint.client import Client
from sealbench.endpoint.inspection import Observation, prompt_tokens
from sealbench.request import RequestFacts
from sealbench.suites.dialogue import Turn, text_of
from sealbench.suites.suite import Suite

COUNTED_PROMPTS = 100
COUNTED_CHARACTERS = 4_000_000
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
        longest = heapq.nlargest(COUNTED_PROMPTS, self.turns(), key=_characters)
        characters = _characters(longest[0])
        counts = [
            tokens
            for turn in longest[: 1 + COUNTED_CHARACTERS // (characters + 1)]
            if (tokens := prompt_tokens(client, observed, request.body(self.suite, turn)))
            is not None
        ]
        tokens = max(counts, default=tokens_at_most(characters)) + self.later_tokens
        cap = self.suite.max_tokens
        if cap and observed.context:
            cap = min(cap, max(observed.context - tokens, SMALLEST_REQUEST_CAP))
        if cap and (observed.output_cap or 0) > 0:
            cap = min(cap, observed.output_cap or cap)
        return Need(tokens, bool(counts) and not self.later_tokens, cap)


def tokens_at_most(characters: int) -> int:
    """Without a tokenizer to ask, assume dense code: a cut prompt would be a wrong score."""
    return characters * 10 // 25


def _characters(turn: Turn) -> int:
    return len(text_of(turn.messages))
