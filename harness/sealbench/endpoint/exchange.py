"""One request's raw outcome, and the one place where its body becomes a `Reply`."""

import contextlib
from dataclasses import replace
from typing import Any

from pydantic import Field

from sealbench.base.addresses import without_hosts
from sealbench.base.faults import Fault
from sealbench.base.frozen import Frozen
from sealbench.base.spool import Lazy, Spool, loaded
from sealbench.base.storage import parse_json
from sealbench.base.text import without_home
from sealbench.endpoint.reply import Reply, read_completion, read_final_error, read_reply

MAX_REPLY_VALUES = 100_000


class _Parsed(Lazy):
    """A body together with the reply in it, so that the two cannot part."""

    __slots__ = ("_body", "reply")

    def __init__(self, body: Any, reply: Reply | None) -> None:
        self._body, self.reply = body, reply

    def load(self) -> Any:
        return loaded(self._body)


class Exchange(Frozen):
    """One try at one request."""

    at: str
    seconds: float
    status: int | None = None  # None: no HTTP reply
    body: Any = None  # the raw text in the journal; parsed JSON, where it parses, in a bundle
    error: str | None = None
    timed_out: bool = False
    retry_after: float | None = None
    seed: int | None = None  # as it was sent
    concurrency: int = Field(1, ge=1)  # with more than 1, `seconds` may include queueing
    replica: str | None = Field(None, exclude_if=lambda name: name is None)  # on a cluster
    server_log: str | None = None  # the model's output, where the server could not parse it
    voided: Fault | None = None  # a later check showed that the server was not sound

    @property
    def reply(self) -> Reply | None:
        return self.body.reply if isinstance(self.body, _Parsed) else read_reply(self.body)

    def shareable(self) -> "Exchange":
        """Turn the journal's raw text into what a bundle holds: JSON that names no home or host."""
        body = self.body
        if isinstance(body, str):
            with contextlib.suppress(ValueError):
                body = parse_json(body, max_values=MAX_REPLY_VALUES)
        if isinstance(body, dict):  # what the model wrote is scored, so it stays as it came
            body = {k: v if k == "choices" else without_home(v) for k, v in body.items()}
        if (reply := read_completion(body)) is None:
            body = without_hosts(without_home(body), any_name=not 400 <= (self.status or 0) < 500)
            reply = read_final_error(body)
        error = without_hosts(without_home(self.error), any_name=False)
        return self.but(body=_Parsed(body, reply), error=error)

    def kept_in(self, spool: Spool) -> "Exchange":
        """Parse the reply if that is still to do, and move the long texts out of memory."""
        body = spool.keep(loaded(self.body))
        if (reply := self.reply) and isinstance(body, Lazy):
            long = {name: getattr(reply, name) for name in ("reasoning", "reasoning_details")}
            reply = replace(reply, **{name: spool.keep(value) for name, value in long.items()})
        return self.but(body=_Parsed(body, reply))
