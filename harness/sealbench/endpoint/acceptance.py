"""Decides whether an exchange brought the model's answer, or only a failure of the endpoint."""

import json
import re

from sealbench.endpoint.client import Exchange
from sealbench.endpoint.reply import Reply, dig, read_reply
from sealbench.faults import Fault, fault
from sealbench.spool import loaded
from sealbench.storage import Record
from sealbench.suites.dialogue import text_of
from sealbench.text import quote

# Trying again can cure these. Every other cause is permanent.
TRANSIENT = ("unreachable", "loading", "rate_limited", "server_error", "invalid_reply")

SERVER_CHANGED = "the server came back with another "

# Servers disagree on the status for these, so the wording decides.
_WORDINGS = {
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
}
# No tokenizer packs ordinary text or code this densely.
MAX_CHARACTERS_PER_TOKEN = 10
# A server that cuts a prompt keeps more than this. A smaller count is only bad book-keeping.
FEWEST_KEPT_TOKENS = 256


def accept(exchange: Exchange, request: Record, served_model: str | None = None) -> Reply | Fault:
    """`exchange` has been through `shareable`. `served_model` is what the run saw first."""
    if exchange.timed_out:
        return fault("timeout", exchange.error or "no reply in time")
    if exchange.status is None:
        no_memory = says_out_of_memory(exchange.error or "")
        evidence = f"no HTTP reply: {quote(exchange.error or '', 400)}"
        return fault("out_of_memory" if no_memory else "unreachable", evidence)
    if exchange.error:
        return fault("model_changed", exchange.error)
    reply = read_reply(exchange.body) if 200 <= exchange.status < 300 else None
    if reply is None:
        return _refused(exchange.status, loaded(exchange.body))
    if served_model and reply.served_by and reply.served_by != served_model:
        names = f"{quote(served_model)}, but this reply is from {quote(reply.served_by)}"
        return fault("model_changed", f"the run began on {names}")
    return _prompt_cut(reply, request) or reply


def says_out_of_memory(text: str) -> bool:
    return re.search(_WORDINGS["out_of_memory"], text, re.IGNORECASE) is not None


def _refused(status: int, body: object) -> Fault:
    error = dig(body, object, "error") or dig(body, object, "choices", 0, "error")
    shown = error or body
    text = shown if isinstance(shown, str) else json.dumps(shown)
    evidence = f"HTTP {status}: {quote(text, 300)}"
    if status < 300:
        if not error:  # the body may be the model's, so its wording means nothing
            return fault("invalid_reply", f"no finished chat completion in {evidence}")
        status = dig(error, int, "code") or 500
    for cause, wording in _WORDINGS.items():
        # A rate limit that speaks of tokens or context is still one that passes.
        applies = (status != 429 or cause == "no_quota") and (status == 503 or cause != "loading")
        if applies and re.search(wording, text[:4000], re.IGNORECASE):
            return fault(cause, evidence)
    return fault(_STATUSES.get(status, "server_error" if status >= 500 else "rejected"), evidence)


def _prompt_cut(reply: Reply, request: Record) -> Fault | None:
    text, read = text_of(request["messages"]), reply.prompt_tokens or 0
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
