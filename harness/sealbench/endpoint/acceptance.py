"""Decides whether an exchange brought the model's answer, or only a failure of the endpoint."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from sealbench.base.faults import Fault, fault
from sealbench.base.spool import loaded
from sealbench.base.storage import Record, dig
from sealbench.base.text import quote
from sealbench.endpoint.exchange import Exchange
from sealbench.endpoint.messages import text_of
from sealbench.endpoint.reply import UNPARSED, Reply

Name = TypeVar("Name", bound=str)

# Trying again can cure these. Every other cause is permanent.
TRANSIENT = (
    *("unreachable", "loading", "rate_limited", "server_error", "invalid_reply"),
    *("no_inference", "proxy_cut", "cache_full"),
)

SERVER_CHANGED = "the server came back with another "

# Servers disagree on the status for these, so the wording decides.
_WORDINGS = {
    "cache_full": r"context size has been exceeded|(free|available) space in the kv cache",
    "context_too_small": r"exceed_context_size|context.(length|size|window)|maximum model length"
    r"|input tokens exceed",
    "no_system_role": r"system (role|turn|message)|not support 'system'|roles must alternate",
    "no_images": r"image input is not supported|not a multimodal|not support (image|vision)",
    "json_mode_rejected": r"json_object|response_format",
    "out_of_memory": r"out.?of.?(device.?)?memory|malloc failed|failed to allocate"
    r"|allocation failed|(not enough|insufficient|requires more system) memory",
    "no_quota": r"insufficient_quota|credit_balance_exhausted|(spend|usage)_limit_exceeded"
    r"|free-models-per-day",
    "not_found": r"model.{0,200}(not.found|does not exist)|no models loaded|unexpected endpoint",
    "rejected": r"jinja exception|error loading model|failed to load",
    "loading": r"unavailable_error|loading model",
}
_STATUSES = {
    401: "bad_key",
    402: "no_quota",
    403: "bad_key",
    404: "not_found",
    408: "server_error",
    409: "server_error",
    429: "rate_limited",
    501: "rejected",
    504: "proxy_cut",
    524: "proxy_cut",  # Cloudflare's
}
# No tokenizer packs ordinary text or code this densely.
MAX_CHARACTERS_PER_TOKEN = 10
# A server that cuts a prompt keeps more than this. A smaller count is only bad book-keeping.
FEWEST_KEPT_TOKENS = 256
SHORTEST_PROXY_SECONDS = 1
_UNSUPPORTED = re.compile(
    r"unsupported|not support|not (be )?(allowed|permitted)|cannot both|deprecated|unrecognized"
    r"|unknown (name|field|parameter)|only the default",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Expected:
    """What is known of a server, against which its replies are checked."""

    served_as: str | None = None  # as the run's first reply named the model
    tokens_read: int = 0  # the length of a probe that it was seen to read whole


def accept(
    exchange: Exchange,
    request: Record,
    expected: Expected | None = None,
    earlier: Sequence[Exchange] = (),
) -> Reply | Fault:
    """Read a try that has been through `shareable`. `earlier` are the tries before it."""
    outcome = _accept(exchange, request, expected or Expected())
    if isinstance(outcome, Fault) and _cut_by_a_proxy([*earlier, exchange]):
        after = f"the connection is cut after {exchange.seconds:.0f} s, as a proxy does"
        return fault("proxy_cut", f"{after} to a silent request; {outcome.evidence}")
    return outcome


def _accept(exchange: Exchange, request: Record, expected: Expected) -> Reply | Fault:
    if exchange.voided:
        return exchange.voided
    if exchange.timed_out:
        return fault("timeout", exchange.error or "no reply in time")
    if exchange.status is None:
        no_memory = says_out_of_memory(exchange.error or "")
        evidence = f"no HTTP reply: {quote(exchange.error or '', 400)}"
        return fault("out_of_memory" if no_memory else "unreachable", evidence)
    if exchange.error:
        return fault("model_changed", exchange.error)
    reply = exchange.reply
    if reply is None or not _status_fits(exchange.status, reply):
        return _refused(exchange.status, loaded(exchange.body))
    if expected.served_as and reply.served_by and reply.served_by != expected.served_as:
        names = f"{quote(expected.served_as)}, but this reply is from {quote(reply.served_by)}"
        return fault("model_changed", f"the run began on {names}")
    said = reply.final_text.strip() or reply.thought or reply.refusal
    if reply.prompt_tokens == 0 and not said and reply.finish_reason != "content_filter":
        return fault("no_inference", "an empty reply, for which the server read 0 tokens")
    return _prompt_cut(reply, request, expected.tokens_read) or reply


def _status_fits(status: int, reply: Reply) -> bool:
    in_errors = {"content_filter": (400, 403, 422, 451), UNPARSED: (400, 500)}
    return 200 <= status < 300 or status in in_errors.get(reply.finish_reason or "", ())


def _cut_by_a_proxy(tries: Sequence[Exchange]) -> bool:
    """A gateway says so by its status. Others only close each connection after the same time."""
    last = tries[-1]
    if last.timed_out or last.seconds < SHORTEST_PROXY_SECONDS:
        return False
    dropped = last.status is None and (last.error or "").startswith(("RemoteProtocol", "ReadError"))
    alike = len(tries) > 1 and abs(tries[-2].seconds - last.seconds) < last.seconds / 10
    return _STATUSES.get(last.status or 0) == "proxy_cut" or (
        alike and (dropped or last.status == 502)
    )


def unsupported_field(found: Fault, fields: Sequence[Name]) -> Name | None:
    """The one of these fields that an error says the server does not take."""
    if found.cause != "rejected" or not _UNSUPPORTED.search(found.evidence):
        return None
    places = {name: found.evidence.find(name) for name in fields if name in found.evidence}
    return min(places, key=places.__getitem__, default=None)  # a later one is its replacement


def tokens_at_most(characters: int) -> int:
    """Without a tokenizer to ask, assume dense code: a cut prompt would be a wrong score."""
    return characters * 10 // 25


def says_out_of_memory(text: str) -> bool:
    return re.search(_WORDINGS["out_of_memory"], text, re.IGNORECASE) is not None


def _refused(status: int, body: object) -> Fault:
    error = dig(body, object, "error") or dig(body, object, "choices", 0, "error")
    shown = error or body
    text = shown if isinstance(shown, str) else json.dumps(shown)
    evidence = f"HTTP {status}: {quote(text, 300)}"
    if status < 300:
        if dig(body, list, "choices", 0, "message", "content") is not None:
            return fault("content_parts", f"content is a list of parts, not text, in {evidence}")
        if not error:  # the body may be the model's, so its wording means nothing
            return fault("invalid_reply", f"no finished chat completion in {evidence}")
        status = dig(error, int, "code") or 500
    for cause, wording in _WORDINGS.items():
        # A rate limit that speaks of tokens or context is still one that passes.
        applies = (status != 429 or cause == "no_quota") and (status == 503 or cause != "loading")
        if applies and re.search(wording, text[:4000], re.IGNORECASE):
            return fault(cause, evidence)
    return fault(_STATUSES.get(status, "server_error" if status >= 500 else "rejected"), evidence)


def _prompt_cut(reply: Reply, request: Record, tokens_read: int) -> Fault | None:
    text, read = text_of(request["messages"]), reply.prompt_tokens or 0
    if tokens_at_most(len(text)) <= tokens_read:  # so a low count leaves out cached tokens
        return None
    most = MAX_CHARACTERS_PER_TOKEN * read
    if read < FEWEST_KEPT_TOKENS or len(text) < 4000 or len(text) <= most:
        return None
    # One token can hold a long run of a single character, or of white space.
    if len(re.sub(r"(.)\1+", r"\1", "".join(text.split()))) <= most:
        return None
    return fault(
        "prompt_cut",
        f"a prompt of {len(text)} characters should be about {len(text) // 4} tokens, "
        f"but the server read {reply.prompt_tokens}",
    )
