"""Says of a valid reply whether it is clean, and if not, whether the path or the model failed."""

import re
from dataclasses import dataclass
from typing import Literal

from sealbench.endpoint.marks import OBJECT_START, leaked_mark, object_end
from sealbench.endpoint.reply import Reply
from sealbench.faults import Fault, fault
from sealbench.text import quote

FAIR_ROOM_TOKENS = 256

Kind = Literal[
    "clean", "empty", "truncated", "leaked", "unparsable", "refused", "blocked", "pending"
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
) -> Diagnosis:
    content = reply.content or ""
    if reply.finish_reason == "content_filter":
        return Diagnosis("blocked", fault("filtered", "the provider's filter stopped the reply"))
    if leak := leaked_mark(content):
        return Diagnosis(
            "leaked", fault("thinking_leak", f"{leak!r} is in content: {quote(content)}")
        )
    if reply.finish_reason == "repetition":  # vLLM's own guard
        return Diagnosis("truncated", fault("runaway", "the server ended a reply that looped"))
    if reply.finish_reason == "length":
        return Diagnosis("truncated", _cut_short(reply))
    if reply.refusal or (not may_refuse and _REFUSAL.match(content[:200])):
        return Diagnosis("refused", fault("refusal", quote(reply.refusal or content)))
    if not content.strip() and not (may_call and reply.tool_calls):
        return Diagnosis("empty", _empty(reply))
    if json_mode and not well_formed and _is_wrapped_json(content):
        evidence = f"JSON mode was asked for, yet the JSON came wrapped: {quote(content)}"
        return Diagnosis("leaked", fault("wrapped_json", evidence))
    if not well_formed:
        return Diagnosis("unparsable", fault("unparsable", f"no usable answer in {quote(content)}"))
    return Diagnosis("clean")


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
    content = (reply.content or "") + "".join(map(str, reply.tool_calls))  # calls are no thought
    used = reply.completion_tokens
    if used is None:
        used = (len(content) + len(reply.reasoning)) // 4
    if reply.reasoning_tokens:
        room = used - reply.reasoning_tokens
    elif reply.reasoning:
        room = used * len(content) // (len(content) + len(reply.reasoning))
    else:
        # Tokens that show up nowhere went into a thought that the server keeps to itself.
        room = used if content else 0
    if room >= FAIR_ROOM_TOKENS:
        return fault("runaway", f"the answer ran on for {room} tokens, until it was cut")
    evidence = f"the reply was cut at its limit of {used} tokens"
    if reply.thought or not content:
        return fault("thought_used_cap", f"{evidence}; thinking left {max(room, 0)} for the answer")
    return fault("cap_too_small", f"{evidence}; an answer needs room for {FAIR_ROOM_TOKENS}")
