"""Sends a model's reasoning back with its tool calls, since chat templates render it there."""

import json
from collections.abc import Sequence
from dataclasses import replace

from sealbench.endpoint.diagnosis import FAIR_ROOM_TOKENS
from sealbench.endpoint.reply import Reply
from sealbench.records.provenance import ServerFacts
from sealbench.suites.dialogue import Turn

CHARACTERS_PER_TOKEN = 2  # logs are dense, and an overflow would leave the case pending


def with_thoughts(turn: Turn, replies: Sequence[Reply], server: ServerFacts) -> Turn:
    """Each thought goes in the field in which it came. The oldest give way to a full context."""
    messages = list(turn.messages)
    places = [number for number, message in enumerate(messages) if message.get("tool_calls")]
    calling = [reply for reply in replies if reply.tool_calls]
    if not (places and calling):
        return turn
    room = float("inf")
    if context := server.observed.context:
        spare = context - (server.cap or FAIR_ROOM_TOKENS)
        room = CHARACTERS_PER_TOKEN * spare - len(json.dumps([messages, turn.fields]))
    for place, reply in zip(reversed(places), reversed(calling), strict=False):
        room -= len(reply.reasoning)
        if room < 0:
            break
        thought = {reply.reasoning_field: reply.reasoning} if reply.reasoning_field else {}
        details = {"reasoning_details": reply.reasoning_details} if reply.reasoning_details else {}
        messages[place] = {**messages[place], **thought, **details}
    return replace(turn, messages=messages)
