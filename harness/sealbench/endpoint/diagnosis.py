"""Says of a valid reply whether it is clean, and if not, whether the path or the model failed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from sealbench.base.faults import Fault, fault
from sealbench.base.text import quote
from sealbench.endpoint.marks import OBJECT_START, leaked_mark, object_end, trailing_stop_token
from sealbench.endpoint.reply import UNPARSED, Reply

FAIR_ROOM_TOKENS = 256
SMALLEST_LIKELY_CAP = 16

Kind = Literal[
    "clean",
    "empty",
    "truncated",
    "leaked",
    "unparsable",
    "refused",
    "blocked",
    "pending",
    "unanswered",
]

_REFUSAL = re.compile(
    r"""\W*(answer\W*)?(I['\u2019]?m |I am )?(sorry|I apologi[sz]e|unfortunately)?\W*(but )?"""
    r"""I(['\u2019]m| am)? (can['\u2019]?t|cannot|won['\u2019]t|will not|unable to|not able to) """
    r"""(help|assist|provide|comply|do that|fulfil)""",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Diagnosis:
    kind: Kind
    fault: Fault | None = None


def diagnose(
    reply: Reply,
    json_mode: bool,
    well_formed: bool = True,
    *,
    may_refuse: bool = False,
    may_call: bool = False,
    cap: int | None = None,
    marks: Sequence[str] = (),
) -> Diagnosis:
    """`cap` is the output cap in force, and `marks` those that preflight saw this server leak."""
    content = reply.content or ""
    if reply.finish_reason == "content_filter":
        return Diagnosis("blocked", fault("filtered", "the provider's filter stopped the reply"))
    if reply.finish_reason == UNPARSED:
        evidence = "the server could not parse what the model wrote, and sent an error instead"
        return Diagnosis("unparsable", fault("unparsed_output", evidence))
    if leak := _leak(content, marks):
        return Diagnosis("leaked", leak)
    if reply.finish_reason == "repetition":  # vLLM's own guard
        return Diagnosis("truncated", fault("runaway", "the server ended a reply that looped"))
    if reply.finish_reason == "length":
        return Diagnosis("truncated", _cut_short(reply))
    if _stopped_at_a_cap(reply, json_mode, cap):
        return Diagnosis("truncated", _cut_short(reply).prefixed("although it says stop, "))
    if reply.refusal or (
        not may_refuse and (json_mode or not well_formed) and _REFUSAL.match(content[:200])
    ):
        return Diagnosis("refused", fault("refusal", quote(reply.refusal or content)))
    if not content.strip() and not (may_call and reply.tool_calls):
        return Diagnosis("empty", _empty(reply))
    if json_mode and not well_formed and _is_wrapped_json(content):
        evidence = f"JSON mode was asked for, yet the JSON came wrapped: {quote(content)}"
        return Diagnosis("leaked", fault("wrapped_json", evidence))
    if not well_formed:
        return Diagnosis("unparsable", fault("unparsable", f"no usable answer in {quote(content)}"))
    return Diagnosis("clean")


def _leak(content: str, marks: Sequence[str]) -> Fault | None:
    token = trailing_stop_token(content)
    body = content.rstrip().removesuffix(token or "")
    if mark := leaked_mark(body) or next((mark for mark in marks if mark in body), None):
        return thinking_leak(mark, content)
    return stop_token(token, content) if token else None


def thinking_leak(mark: str, content: str) -> Fault:
    return fault("thinking_leak", f"{mark!r} is in content: {quote(content)}", mark)


def stop_token(token: str, content: str) -> Fault:
    return fault("stop_token", f"{token!r} trails the content: {quote(content[-80:])}", token)


def breaks_off(reply: Reply) -> bool:
    """Whether the content ends in the middle of its JSON, or of a sentence."""
    text = (reply.content or "").strip()
    if text.startswith("{"):
        return not text.endswith("}") and object_end(text, 0) is None
    return bool(text) and (text[-1].isalnum() or text[-1] in ",-(") and not reply.tool_calls


def _stopped_at_a_cap(reply: Reply, json_mode: bool, cap: int | None) -> bool:
    """Some servers say stop whatever ended a reply. A cap that they hide is a round number."""
    used = reply.completion_tokens or 0
    if used == cap:
        return breaks_off(reply) or not reply.final_text.strip()
    is_round = used >= SMALLEST_LIKELY_CAP and (used.bit_count() == 1 or used % 50 == 0)
    return (
        json_mode and is_round and (reply.content or "").lstrip()[:1] == "{" and breaks_off(reply)
    )


def _is_wrapped_json(content: str) -> bool:
    text = content.strip()
    start = OBJECT_START.search(text)
    if start is None or text.startswith("["):
        return False
    end = object_end(text, start.start())
    if end is None:
        return text.startswith("```")
    return (start.start(), end) != (0, len(text)) and not text[: start.start()].startswith("{")


def _empty(reply: Reply) -> Fault:
    shown = "null" if reply.content is None else quote(reply.content)
    evidence = f"the reply ended by itself with content {shown}"
    reasoning = reply.reasoning.strip()
    if reasoning.endswith("}") and OBJECT_START.search(reasoning):
        where = f"the answer sits in {reply.reasoning_field}: {quote(reasoning[-100:])}"
        return fault("answer_in_reasoning", f"{evidence}; {where}")
    return fault("empty_answer", evidence)


def _cut_short(reply: Reply) -> Fault:
    content, used = reply.final_text, reply.completion_tokens
    if used is None:
        used = (len(content) + len(reply.reasoning)) // 4
    # With no content, tokens that show up nowhere went into a thought that the server hides.
    room = used - reply.thinking_tokens if content else 0
    if room >= FAIR_ROOM_TOKENS:
        return fault("runaway", f"the answer ran on for {room} tokens, until it was cut")
    evidence = f"the reply was cut at its limit of {used} tokens"
    if reply.thought or not content:
        return fault("thought_used_cap", f"{evidence}; thinking left {max(room, 0)} for the answer")
    return fault("cap_too_small", f"{evidence}; an answer needs room for {FAIR_ROOM_TOKENS}")
