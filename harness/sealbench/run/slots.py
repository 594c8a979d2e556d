"""How many slots a managed server gets: as many as fit, and are measured to pay."""

import hashlib
import json
import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import psutil
from platformdirs import user_cache_path
from pydantic import PositiveInt, TypeAdapter

from sealbench.base.storage import dig, write_atomically
from sealbench.endpoint.client import Client
from sealbench_profiles import Settings

MOST_SLOTS = 32
NEARLY_BEST = 0.95
TIMED_TOKENS = 6
SLOT_STEP = 256
TEMPLATE_TOKENS = 512  # what a template may add to the messages
BUSY_PERCENT = 50

Speeds = dict[int, float]  # tokens a second in all, by the slots at work


@dataclass(frozen=True)
class Demand:
    """What a suite asks of a server."""

    concurrency: int | None = 1  # None: as many as pay
    samples: int = MOST_SLOTS
    prompt_tokens: int | None = None  # of the longest request; None where replies add to it
    reply_tokens: int | None = None  # a cap in the request, in place of the server's
    more_suites: bool = False  # they follow on the same model

    def slot_context(self, settings: Settings) -> int | None:
        """Size a slot for the longest prompt and the cap. None stands for the whole context."""
        cap = self.reply_tokens or settings.output_cap
        if self.prompt_tokens is None or cap < 0:
            return None
        needed = self.prompt_tokens + TEMPLATE_TOKENS + cap
        needed += -needed % SLOT_STEP
        return needed if needed < settings.context else None

    def in_even_rounds(self, slots: int) -> int:
        """Give the fewest slots that take no more rounds, so that the last is not half empty."""
        samples = max(self.samples, 1)
        return math.ceil(samples / math.ceil(samples / slots))

    def sized(
        self, settings: Settings, fitting: Callable[[Settings], int], known: Speeds
    ) -> Settings:
        """Choose the slots. `fitting` says how many of some settings' slots fit in memory."""
        if self.concurrency == 1:
            return settings
        whole = settings.changed(prompt_cache=True)
        small = whole.changed(slot_context=self.slot_context(settings))
        if self.concurrency:
            return whole if self.more_suites else small
        slots = fitting(small.changed(slots=min(self.samples, MOST_SLOTS)))
        slots = paying_slots(known, slots) if covers(known, slots) else slots
        slots = slots if self.more_suites else self.in_even_rounds(slots)
        # A server with whole slots can go on to any other suite.
        if slots == 1 or (self.more_suites and fitting(whole.changed(slots=slots)) == slots):
            return whole.changed(slots=slots)
        return small.changed(slots=slots)


def covers(speeds: Speeds, slots: int) -> bool:
    return slots <= 1.5 * max(speeds, default=1)


def paying_slots(speeds: Speeds, most: int) -> int:
    """Give the fewest slots that are nearly as fast as any. More would only delay each reply."""
    best = max(speeds.values(), default=0)
    fewest = min((n for n in speeds if speeds[n] >= NEARLY_BEST * best), default=most)
    return most if fewest == max(speeds, default=0) else min(fewest, most)


class Throughput:
    """The measured speeds of one model on one machine. They are kept in the cache."""

    def __init__(self, *conditions: object) -> None:
        digest = hashlib.sha256(json.dumps(conditions, default=str).encode()).hexdigest()
        self._file = user_cache_path("sealbench") / "throughput" / f"{digest[:32]}.json"
        self.speeds: Speeds = {}
        with suppress(OSError, ValueError):  # it is then measured anew
            self.speeds = TypeAdapter(dict[PositiveInt, float]).validate_json(
                self._file.read_bytes()
            )

    def measure(self, client: Client, slots: int, measuring: Callable[[], None]) -> None:
        """Have 1, 2, 4 and more slots write a few tokens. A busy machine's figures are not kept."""
        quiet = psutil.cpu_percent(0.1) < BUSY_PERCENT
        self.speeds = {}
        for count in sorted({*(2**n for n in range(slots.bit_length())), slots}):
            measuring()
            self.speeds[count] = round(_tokens_per_second(client, count), 1)
        if not all(self.speeds.values()):
            self.speeds = {}
        elif quiet:
            with suppress(OSError):  # a cache that is full or read-only is skipped
                self._file.parent.mkdir(parents=True, exist_ok=True)
                write_atomically(self._file, json.dumps(self.speeds).encode())


def _tokens_per_second(client: Client, slots: int) -> float:
    # One request for all, so that they start together. The first token only reads the prompt.
    request = {"prompt": ["The"] * slots, "n_predict": 1 + TIMED_TOKENS, "ignore_eos": True}
    replies = client.look_up("/completion", request | {"temperature": 0, "cache_prompt": False})
    first = replies[0] if isinstance(replies, list) else replies
    milliseconds = dig(first, int | float, "timings", "predicted_ms")
    return 1000 * slots * TIMED_TOKENS / milliseconds if milliseconds else 0
