"""How long a reply may take: the output cap at the measured speed, with room to spare."""

from sealbench.endpoint.reply import Reply, token_count

FIRST_SECONDS = 600  # before any speed is known
IMAGE_SECONDS = 600  # the speed of text says nothing of an image, which takes minutes on a CPU
MIN_SECONDS = 120
MAX_SECONDS = 6 * 3600
HEADROOM = 3  # generation slows as the context fills
ASSUMED_CAP = 16384  # where the server's is unknown


class AdaptiveTimeout:
    def __init__(self, fixed_seconds: float | None) -> None:
        self.fixed_seconds = fixed_seconds
        self.cap: int | None = None
        self.prompt_tokens = self._replies = 0
        self.at_once = 1  # the requests that may share the server from now on
        self._load = 0.0  # those that shared it, summed over the written tokens
        self._may_include_loading = False
        self._written = self._writing_seconds = self._read = self._reading_seconds = 0.0

    @property
    def tokens_per_second(self) -> float | None:
        return self._written / self._writing_seconds if self._written else None

    @property
    def longest_reply_seconds(self) -> float | None:
        """Under more load than was measured, each request is taken to slow down in step."""
        measured = self._measured_seconds
        return measured and measured * max(1, self.at_once * self._written / self._load)

    @property
    def most_at_once(self) -> int | None:
        """Say how many requests can share the server and still end within a fixed timeout."""
        if not (self.fixed_seconds and self.cap and (measured := self._measured_seconds)):
            return None
        return max(1, int(self.fixed_seconds / measured * self._load / self._written))

    @property
    def _measured_seconds(self) -> float | None:
        if self.tokens_per_second is None:
            return None
        reading = self.prompt_tokens * self._reading_seconds / self._read if self._read else 0
        return reading + (self.cap or ASSUMED_CAP) / self.tokens_per_second

    @property
    def seconds(self) -> float:
        if self.fixed_seconds:
            return self.fixed_seconds
        if self.longest_reply_seconds is None:
            return FIRST_SECONDS
        return round(min(MAX_SECONDS, max(MIN_SECONDS, HEADROOM * self.longest_reply_seconds)))

    def seconds_with(self, images: int) -> float:
        """Give the timeout of a request that holds this many images."""
        return self.fixed_seconds or min(MAX_SECONDS, self.seconds + images * IMAGE_SECONDS)

    def learn(self, reply: Reply, seconds: float, load: int = 1) -> None:
        if self._may_include_loading:
            self._written = self._writing_seconds = self._load = 0
        # Without the server's own timings, the first reply's may hold the loading of the model.
        self._may_include_loading = not self._replies and not reply.timings
        self._replies += 1
        reading = reply.seconds("prompt_ms", within=seconds)
        if reply.prompt_tokens and reading:
            self._read += token_count(reply.timings, "prompt_n") or reply.prompt_tokens  # uncached
            self._reading_seconds += reading
        if reply.completion_tokens:
            self._load += load * reply.completion_tokens
            self._written += reply.completion_tokens
            self._writing_seconds += reply.seconds("predicted_ms", seconds) or max(seconds, 1e-3)
