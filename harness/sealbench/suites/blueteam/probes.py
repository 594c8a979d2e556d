"""Preflight for the agent track: tells a path that loses tool calls from a model that makes none.

With a template that knows no tools, llama-server drops them without a word. So each probe hides a
long text where the tools or their results go, and the server's count of tokens shows if it came.
"""

import re

from sealbench.base.faults import Fault, fault
from sealbench.base.text import quote
from sealbench.endpoint.messages import user_says
from sealbench.endpoint.reply import Reply
from sealbench.suites.blueteam.prompts.agent import Step, exchanged, with_tools
from sealbench.suites.blueteam.prompts.tools import TOOLS
from sealbench.suites.dialogue import Probe

FILLER_TOKENS = 600  # at the least, and more than the real tools take
WORD = "tamarind"

_FILLER = " ".join(["the", "of", "and", "to", "in", "is"] * (FILLER_TOKENS // 6))
_REQUEST = user_says("Call read_file on note.txt, then tell me its word.")
# How the chat templates in llama.cpp open a call.
_CALL_MARK = re.compile(
    r"<[|\uff5c]?(?:\w+:)?tool.?calls?|\[TOOL_CALLS\]|<\|python_tag\|>|<function[= ]"
    r"|to=functions\.|<\|START_ACTION\|>|<\|tools_prefix\|>",
    re.IGNORECASE,
)


def _check_call(reply: Reply) -> Fault | None:
    content = reply.content or ""
    if reply.tool_calls:
        return None
    if lost := _lost(reply, "tools"):
        return lost
    if _CALL_MARK.search(content) and reply.finish_reason != "length":
        return fault("no_tool_calls", f"the server left a tool call as text: {quote(content)}")
    return fault("wrong", f"it was offered tools, but called none: {quote(content)}")


def _check_result(reply: Reply) -> Fault | None:
    if WORD in (reply.content or "").lower():
        return None
    unused = f"it did not repeat the word in a tool's result: {quote(reply.content or '')}"
    return _lost(reply, "tool's result") or fault("wrong", unused)


def _lost(reply: Reply, what: str) -> Fault | None:
    if not reply.prompt_tokens or reply.prompt_tokens >= FILLER_TOKENS:
        return None
    return fault(
        "no_tool_calls",
        f"the {what} never reached the model: of a request of over {FILLER_TOKENS} tokens, "
        f"the server read {reply.prompt_tokens}",
    )


_PADDING = {
    "type": "function",
    "function": {**TOOLS[0]["function"], "name": "unused", "description": f"Unused. {_FILLER}"},
}
_STEP = Step("read_file", '{"path": "note.txt"}', f"1| {_FILLER}\n2| The word is {WORD}.")

TOOL_PROBES = (
    Probe(
        "tool call",
        with_tools([_REQUEST], [_PADDING, *TOOLS]),
        _check_call,
        "a tool call came back in tool_calls",
        cause_if_rejected="no_tool_calls",
    ),
    Probe(
        "tool result",
        with_tools([_REQUEST, *exchanged("", [_STEP])], TOOLS[1:2]),
        _check_result,
        "the model read a tool's result",
        cause_if_rejected="no_tool_calls",
    ),
)
