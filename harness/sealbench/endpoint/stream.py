"""Joins the chunks of a streamed reply into the chat completion that they stand for."""

import json
from collections import defaultdict
from typing import Any

from sealbench.base.storage import Record, dig, parse_json

MAX_CHUNK_VALUES = 10_000
_TEXT_FIELDS = ("content", "reasoning_content", "reasoning", "refusal")


def join_chunks(events: str) -> str:
    """Takes server-sent events. A stream that breaks off gives an error, never a short answer."""
    body: Record = {}
    texts: dict[str, list[str]] = defaultdict(list)
    calls: dict[int, Record] = {}
    finish = None
    for line in events.split("\n"):
        if not line.startswith("data:") or (data := line[5:].strip()) == "[DONE]":
            continue
        try:
            chunk = parse_json(data, max_values=MAX_CHUNK_VALUES)
        except ValueError:
            finish = None
            break
        if not isinstance(chunk, dict) or chunk.get("error"):
            return data
        body |= {name: value for name, value in chunk.items() if value is not None}
        delta = dig(chunk, dict, "choices", 0, "delta") or {}
        if isinstance(delta.get("content"), list):
            return json.dumps({"choices": [{"message": delta}]})
        for name in _TEXT_FIELDS:
            if isinstance(delta.get(name), str):
                texts[name].append(delta[name])
        for piece in dig(delta, list, "tool_calls") or []:
            _add_to_call(calls, piece)
        finish = dig(chunk, str, "choices", 0, "finish_reason") or finish
    if finish is None:
        return json.dumps({"error": "the stream ended before the reply did"})
    message: Record = {"content": None} | {name: "".join(parts) for name, parts in texts.items()}
    for call in calls.values():
        call["function"] = {name: "".join(parts) for name, parts in call["function"].items()}
    if calls:
        message["tool_calls"] = list(calls.values())
    return json.dumps(body | {"choices": [{"finish_reason": finish, "message": message}]})


def _add_to_call(calls: dict[int, Record], piece: Any) -> None:
    index = dig(piece, int, "index")
    empty = {"id": dig(piece, str, "id"), "type": "function", "function": defaultdict(list)}
    call = calls.setdefault(len(calls) if index is None else index, empty)
    for name in ("name", "arguments"):
        call["function"][name].append(dig(piece, str, "function", name) or "")
