"""A chat completion, read from the shapes that servers give it."""

import contextlib
from dataclasses import dataclass, field
from typing import Any

from sealbench.endpoint.client import Exchange
from sealbench.spool import loaded
from sealbench.storage import Record, parse_json
from sealbench.text import without_home

MAX_REPLY_VALUES = 100_000
REASONING_FIELDS = ("reasoning_content", "reasoning")
# Any other reason, such as error, abort or insufficient_system_resource, is the server's failure.
FINISHES = {
    **dict.fromkeys(("stop", "eos", "eos_token", "end_turn", "stop_sequence"), "stop"),
    **dict.fromkeys(("length", "model_length", "max_tokens"), "length"),
    **{
        reason: reason for reason in ("content_filter", "repetition", "tool_calls", "function_call")
    },
}


@dataclass(frozen=True)
class Reply:
    content: str | None
    reasoning: str = ""
    reasoning_field: str | None = None
    refusal: str = ""
    finish_reason: str | None = None
    model: str | None = None
    provider: str | None = None
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    reasoning_tokens: int | None = None
    cost: float | None = None
    timings: Record = field(default_factory=dict)
    tool_calls: list[Any] = field(default_factory=list)  # as they came, of any shape

    @property
    def served_by(self) -> str | None:
        return f"{self.model} via {self.provider}" if self.provider else self.model

    @property
    def thought(self) -> bool:
        return bool(self.reasoning.strip() or self.reasoning_tokens)


def shareable(exchange: Exchange) -> Exchange:
    """The journal's raw exchange as a bundle holds it: parsed, and naming no home folder."""
    body = exchange.body
    if isinstance(body, str):
        with contextlib.suppress(ValueError):
            body = parse_json(body, max_values=MAX_REPLY_VALUES)
    if isinstance(body, dict):
        # What the model wrote is scored, so it stays exactly as it came.
        body = {k: v if k == "choices" else without_home(v) for k, v in body.items()}
    else:
        body = without_home(body)
    return exchange.model_copy(update={"body": body, "error": without_home(exchange.error)})


def dig(value: Any, kind: Any, *path: str | int) -> Any:
    """The value at `path` if it is of that kind, else None. Servers omit and null at will."""
    for step in path:
        try:
            value = value[step]
        except (LookupError, TypeError):
            return None
    return value if isinstance(value, kind) else None


def token_count(value: Any, *path: str | int) -> int | None:
    count = dig(value, int, *path)
    return count if count is not None and 0 <= count < 2**31 else None


def _unstated_finish(body: Record, content: str) -> str | None:
    """Some servers never state one. JSON that breaks off then means that the reply did."""
    if body.get("system_fingerprint") == "fp_ollama":
        return "repetition"  # the only time that Ollama states none
    return None if content.startswith("{") and not content.endswith("}") else "stop"


def read_reply(body: Any) -> Reply | None:
    """None unless the body is a completion that the server stands behind."""
    body = loaded(body)
    choice = dig(body, dict, "choices", 0)
    message = dig(choice, dict, "message")
    if message is None or body.get("error") or choice.get("error"):
        return None
    if not isinstance(message.get("content"), str | None):
        return None
    if reason := dig(choice, str, "finish_reason"):
        finish = FINISHES.get(reason.lower())
    else:
        finish = _unstated_finish(body, (message.get("content") or "").strip())
    if finish is None:
        return None
    reasoning_field = next((name for name in REASONING_FIELDS if dig(message, str, name)), None)
    cost = dig(body, int | float, "usage", "cost")
    return Reply(
        content=message.get("content"),
        reasoning=message[reasoning_field] if reasoning_field else "",
        reasoning_field=reasoning_field,
        refusal=dig(message, str, "refusal") or "",
        finish_reason=finish,
        model=dig(body, str, "model"),
        provider=dig(body, str, "provider"),
        prompt_tokens=token_count(body, "usage", "prompt_tokens"),
        completion_tokens=token_count(body, "usage", "completion_tokens"),
        reasoning_tokens=token_count(
            body, "usage", "completion_tokens_details", "reasoning_tokens"
        ),
        cost=cost if cost is not None and 0 <= cost < 1e9 else None,
        timings=dig(body, dict, "timings") or {},
        tool_calls=dig(message, list, "tool_calls") or [],
    )
