"""The scoring methods that read a reply more kindly than upstream does."""

import re
from collections.abc import Callable

from sealbench.endpoint.marks import OBJECT_START, after_thought, object_end
from sealbench.endpoint.reply import Reply
from sealbench.records.provenance import Method

MAX_CANDIDATES = 50
_FENCE_OPENING = re.compile(r"```(?:[\w-]{0,20}[ \t]*\r?\n|json)?")


def repair(
    method: Method,
    reply: Reply,
    well_formed: Callable[[str], bool],
    mended: Callable[[str], str | None] = lambda content: None,
) -> str | None:
    """The text to score in place of the content, or None to score the content as it is.

    `mended` is the suite's own repair of a malformed answer. A reply that was cut gets none.
    """
    content = reply.content or ""
    if method == "pristine":
        return None
    text = after_thought(content)
    if not well_formed(text):
        is_whole = reply.finish_reason not in ("length", "repetition")
        text = (mended(text) if is_whole else None) or _unfenced(text)
    if method == "recovered" and not well_formed(text):
        text = (
            _last_answer(content, well_formed) or _last_answer(reply.reasoning, well_formed) or text
        )
    return None if text == content else text


def _unfenced(text: str) -> str:
    closing = text.rfind("```")
    opening = _FENCE_OPENING.match(text, max(text.rfind("```", 0, max(closing, 0)), 0))
    return text[opening.end() : closing].strip() if opening and opening.end() <= closing else text


def _last_answer(text: str, well_formed: Callable[[str], bool]) -> str | None:
    starts = [match.start() for match in OBJECT_START.finditer(text)]
    for start in reversed(starts[-MAX_CANDIDATES:]):
        # Upstream's parser mends bad escapes, so an object that is not strict JSON gets a try too.
        end = object_end(text, start) or text.find("}", start) + 1
        if well_formed(text[start:end]):
            return text[start:end]
    return None
