"""Takes the answer out of a reply, whatever fences or prose surround it."""

import json
import re
from collections.abc import Callable, Iterator

from sealbench.storage import Record, parse_json

# Each failed attempt may cost a pass over the reply, so a fixed number keeps the time linear.
MAX_BROKEN_OBJECTS = 100
MAX_ANSWER = 500_000  # characters: several times what a model may write

_START = re.compile(r'(?P<inside>(?:[,\[]|":)\s{0,100})?(?P<brace>\{)\s*"')
_DECODER = json.JSONDecoder(strict=False)  # a line break in a string means what it says


def answer_in_reply(content: str | None, is_answer: Callable[[Record], bool]) -> Record | None:
    """The last JSON object that is an attempt at the answer, or the only value of one."""
    for found in reversed(list(_objects(content or ""))):
        for candidate in (found, *(found.values() if len(found) == 1 else ())):
            if isinstance(candidate, dict) and is_answer(candidate):
                return _tamed(candidate)
    return None


def _objects(text: str) -> Iterator[Record]:
    position = broken = 0
    while broken < MAX_BROKEN_OBJECTS and (start := _START.search(text, position)):
        try:
            found, position = _DECODER.raw_decode(text, start.start("brace"))
        except (ValueError, RecursionError):
            position, broken = start.end("brace"), broken + 1
        else:
            if not (broken and start["inside"]):  # a piece of a broken answer is no answer
                yield found


def _tamed(answer: Record) -> Record | None:
    """Graders need not fear a huge answer, deep nesting, or half of a surrogate pair."""
    try:
        text = json.dumps(answer, ensure_ascii=False)
        return dict(parse_json(text.encode(errors="replace"))) if len(text) <= MAX_ANSWER else None
    except (ValueError, RecursionError):
        return None
