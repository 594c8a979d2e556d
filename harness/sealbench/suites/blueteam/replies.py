"""Takes the answer out of a reply, whatever fences or prose surround it."""

import json
import re
from collections.abc import Callable, Iterator

from sealbench.base.storage import Record, parse_json

# Each failed attempt may cost a pass over the reply, so a fixed number keeps the time linear.
MAX_BROKEN_OBJECTS = 100
MAX_ANSWER = 500_000  # characters: several times what a model may write
MAX_MENDED = 20_000  # characters: the repair's time can grow with their square

_START = re.compile(r'(?P<inside>(?:[,\[]|":)\s{0,100})?(?P<brace>\{)\s*"')
_GOES_ON = re.compile(r"\s{0,100}(?:[,\]}]|//)")
_LOOSE_START = re.compile(
    r"""\{\s{0,100}(?://[^\n]{0,200}\s{0,100})?["'\u201c]?\w+["'\u201d]? ?:"""
)
_DIFF = re.compile(r"^```(?:diff|patch)\n((?:(?!```).*+\n)*+)```", re.MULTILINE)

IsAnswer = Callable[[Record], bool]


def answer_in_reply(content: str | None, is_answer: IsAnswer) -> Record | None:
    """The last JSON object that is an attempt at the answer, or the only value of one.

    An answer in several objects is joined, as long as none repeats a key of a later one. A
    fenced diff beside it becomes its "unified_diff".
    """
    answer: Record = {}
    for found in reversed(list(_objects(content or ""))):
        inner = found.values() if len(found) == 1 else ()
        is_wrapper = len(found) == 1 and not is_answer(dict.fromkeys(found))
        candidates = (*inner, found) if is_wrapper else (found,)
        part = next((c for c in candidates if isinstance(c, dict) and is_answer(c)), {})
        if not answer.keys().isdisjoint(part):
            break
        answer |= part
    if answer and (diffs := _DIFF.findall(content or "")):
        answer["unified_diff"] = "".join(diffs)
    return _tamed(answer) if answer else None


def mended_answer(content: str | None, is_answer: IsAnswer) -> Record | None:
    """The answer after its JSON is repaired: a comment, a stray comma or quote, a lost brace."""
    import json_repair

    for block in reversed(re.split(r"(?m)^ *```.*|```$", content or "")[-20:]):
        if (start := _LOOSE_START.search(block)) and len(block) - start.start() <= MAX_MENDED:
            try:
                mended = json_repair.repair_json(block[start.start() :], ensure_ascii=False)
            except (ValueError, RecursionError):
                continue
            if answer := answer_in_reply(str(mended), is_answer):
                return answer
    return None


def _objects(text: str) -> Iterator[Record]:
    # A line break in a string means what it says.
    decoder = json.JSONDecoder(strict=False, object_pairs_hook=_joined)
    position = broken = 0
    while broken < MAX_BROKEN_OBJECTS and (start := _START.search(text, position)):
        try:
            found, position = decoder.raw_decode(text, start.start("brace"))
        except (ValueError, RecursionError):
            position, broken = start.end("brace"), broken + 1
        else:
            # A piece of a broken answer is no answer.
            if not (broken and (start["inside"] or _GOES_ON.match(text, position))):
                yield found


def _joined(pairs: list[tuple[str, object]]) -> Record:
    """A list that goes on under its key a second time is one list."""
    found: Record = {}
    for key, value in pairs:
        if isinstance(value, list) and isinstance(found.get(key), list):
            found[key] += value
        else:
            found[key] = value
    return found


def _tamed(answer: Record) -> Record | None:
    """Graders need not fear a huge answer, deep nesting, or half of a surrogate pair."""
    try:
        text = json.dumps(answer, ensure_ascii=False)
        return dict(parse_json(text.encode(errors="replace"))) if len(text) <= MAX_ANSWER else None
    except (ValueError, RecursionError):
        return None
