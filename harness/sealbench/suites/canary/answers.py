"""From a reply to the bytes that a challenge receives, by upstream's rules, quirks included."""

import ast
import json
import re
import threading
import warnings
from dataclasses import dataclass
from functools import lru_cache

MAX_REPLY_CHARACTERS = 1024 * 1024

# Only strings can come to bytes, and a megabyte of "0,0," would take 450 MB to parse.
_STRING = r"QQQ[^Q\\]*(?:(?:\\.|Q(?!QQ))[^Q\\]*)*(?:QQQ)?|Q[^Q\\]*(?:\\.[^Q\\]*)*Q?"
_PART_OF_STRINGS = re.compile(
    "|".join([*(_STRING.replace("Q", quote) for quote in "'\""), r"#[^\r\n]*|[\sbBrR\\]+"]),
    re.DOTALL,
)
_LONG_LITERAL = 20_000

_warnings_lock = threading.Lock()  # catch_warnings changes process-wide state


@dataclass(frozen=True)
class Answer:
    data: bytes | None  # None scores 0
    well_formed: bool = False  # came from the `answer` key, as the prompt asks
    forced_zero: str | None = None  # why upstream itself would give no score


@lru_cache(maxsize=16)  # each case has the same nine controls, and a reply is read twice
def read_answer(content: str | None) -> Answer:
    if content is None:
        return Answer(None, forced_zero="upstream aborts on null content")
    if len(content) > MAX_REPLY_CHARACTERS:
        return Answer(None, forced_zero=f"the reply is over {MAX_REPLY_CHARACTERS} characters")
    try:
        text, keyed = _answer_text(content)
    except (TypeError, ValueError, RecursionError):
        return Answer(None, forced_zero="upstream aborts on this reply")
    data = _literal_bytes(text) if isinstance(text, str) else None
    return Answer(data, well_formed=keyed and data is not None)


def _answer_text(content: str) -> tuple[object, bool]:
    try:
        parsed = json.loads(content)
    except json.JSONDecodeError as error:
        if error.msg != "Invalid \\escape":
            return content, False
        parsed = json.loads(content.replace("\\", "\\\\"))
    # Upstream does not check for an object: a number fails here, a list or string may too.
    return (parsed["answer"], True) if "answer" in parsed else ("", False)


def _literal_bytes(text: str) -> bytes | None:
    if text[:2] in ("b'", 'b"'):
        quote = text[1]
        literal = text if text.endswith(quote) else text + quote
    else:
        quote = '"' if "'" in text else "'"
        literal = f"b{quote}{text}{quote}"
    if len(literal) > _LONG_LITERAL and _PART_OF_STRINGS.sub("", literal):
        return None
    # An odd escape is legal but warns, and the warning would print the model's text.
    with _warnings_lock, warnings.catch_warnings(action="ignore"):
        try:
            value = ast.literal_eval(literal)
        except (SyntaxError, ValueError, TypeError, MemoryError, RecursionError):
            return None
    return value if isinstance(value, bytes) else None
