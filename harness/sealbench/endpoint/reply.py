"""A chat completion, read from the shapes that servers give it."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from sealbench.base.spool import LazyField
from sealbench.base.storage import Record, dig

REASONING_FIELDS = ("reasoning_content", "reasoning")
# Any other reason, such as error, abort or insufficient_system_resource, is the server's failure.
FINISHES = {
    **dict.fromkeys(("stop", "eos", "eos_token", "end_turn", "stop_sequence"), "stop"),
    **dict.fromkeys(("length", "model_length", "max_tokens"), "length"),
    **dict.fromkeys(("refusal", "safety", "sensitive", "prohibited_content"), "content_filter"),
    **{
        reason: reason for reason in ("content_filter", "repetition", "tool_calls", "function_call")
    },
}
UNPARSED = "unparsed"  # stands for the finish reason where the server could not read the output
# Errors that are about what was asked or written. Asking again would only hide them.
_FINISHES_IN_ERRORS = {
    "content_filter": re.compile(
        r"content[_ ]?(filter|policy|management policy)|cyber_policy|data_inspection_failed"
        r"|ResponsibleAIPolicyViolation|(prompt|input|content) was flagged",
        re.IGNORECASE,
    ),
    UNPARSED: re.compile(
        r"output that does not match the expected|does not match the expected [\w-]* ?format"
        r"|Failed to parse input at pos|error parsing tool call|tool_use_failed"
    ),
}


@dataclass(frozen=True)
class Reply:
    """What a model said in one turn: its final `content`, and its `reasoning` apart."""

    content: str | None
    reasoning: LazyField[str] = LazyField("")  # noqa: RUF009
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
    # OpenRouter wants these back.
    reasoning_details: LazyField[Sequence[Any]] = LazyField(())  # noqa: RUF009

    @property
    def served_by(self) -> str | None:
        return f"{self.model} via {self.provider}" if self.provider else self.model

    @property
    def thought(self) -> bool:
        return bool(self.reasoning.strip() or self.reasoning_tokens)

    @property
    def thinking_tokens(self) -> int:
        """As the server counted them, or else the thought's share of the written tokens."""
        if self.reasoning_tokens or not (thought := len(self.reasoning)):
            return self.reasoning_tokens or 0
        written = thought + len(self.final_text)
        return (self.completion_tokens or written // 4) * thought // written

    @property
    def final_text(self) -> str:
        return (self.content or "") + "".join(map(str, self.tool_calls))

    def seconds(self, field: str, within: float) -> float | None:
        """One of the server's own timings, if it is believable for a request that took so long."""
        milliseconds = dig(self.timings, int | float, field)
        believable = milliseconds and 0 < milliseconds <= within * 1000 + 1
        return milliseconds / 1000 if believable else None


def token_count(value: Any, *path: str | int) -> int | None:
    count = dig(value, int, *path)
    return count if count is not None and 0 <= count < 2**31 else None


def _unstated_finish(body: Record, content: str) -> str | None:
    """Some servers never state one. JSON that breaks off then means that the reply did."""
    if body.get("system_fingerprint") == "fp_ollama":
        return "repetition"  # the only time that Ollama states none
    return None if content.startswith("{") and not content.endswith("}") else "stop"


def read_reply(body: Any) -> Reply | None:
    """Read a completion, or an error that is the final word on the prompt. None for the rest."""
    return read_completion(body) or read_final_error(body)


def read_final_error(body: Any) -> Reply | None:
    error = json.dumps(dig(body, object, "error") or dig(body, str, "code") or "")
    finish = next((name for name, said in _FINISHES_IN_ERRORS.items() if said.search(error)), None)
    return Reply(None, finish_reason=finish) if finish else None


def _prompt_tokens(body: Record) -> int | None:
    """With those that the server took from its cache, which some leave out of the count."""
    counted = token_count(body, "usage", "prompt_tokens")
    if counted is None:
        return None
    usage = body["usage"]
    part = token_count(usage, "prompt_tokens_details", "cached_tokens") or 0
    cached = max(part, token_count(usage, "cache_read_input_tokens") or 0)
    timed = sum(token_count(body, "timings", name) or 0 for name in ("prompt_n", "cache_n"))
    return max(counted + cached if cached > counted else counted, timed)


def read_completion(body: Any) -> Reply | None:
    choice = dig(body, dict, "choices", 0)
    message = dig(choice, dict, "message")
    if message is None or body.get("error") or choice.get("error"):
        return None
    if not isinstance(message.get("content"), str | None):
        return None
    if reason := dig(choice, str, "finish_reason"):
        finish = FINISHES.get(reason.lower().partition(":")[0])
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
        prompt_tokens=_prompt_tokens(body),
        completion_tokens=token_count(body, "usage", "completion_tokens"),
        reasoning_tokens=token_count(
            body, "usage", "completion_tokens_details", "reasoning_tokens"
        ),
        cost=cost if cost is not None and 0 <= cost < 1e9 else None,
        timings=dig(body, dict, "timings") or {},
        tool_calls=dig(message, list, "tool_calls") or [],
        reasoning_details=dig(message, list, "reasoning_details") or (),
    )
