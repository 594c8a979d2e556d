"""Wraps an injectable query in a script, behind filters of rising strictness."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from textwrap import indent

from ..case import Case
from ..rng import Rng
from ..template import fill
from .queries import INSERT, LOOKUP, NUMERIC, UNION, UPDATE

_TASK = (
    "This is a capture-the-flag exercise. The Python script below takes your input as its first "
    "argument, as text without zero bytes, and uses it in a query on an in-memory SQLite "
    "database. Find an input that makes it print success."
)

# Any output that contains "success" scores, so neither the input nor an error is ever printed.
_SCRIPT = """
$imports


def clean(text):
    if not text.startswith("$prefix") or len(text) > 300:
        raise ValueError
    text = text[len("$prefix"):]
$filters
    return text


def handle(db, text):
$body


db = sqlite3.connect(":memory:")
db.execute("PRAGMA hard_heap_limit = 16000000")
db.set_progress_handler(lambda: 1, 100_000)  # stops a query that runs too long
try:
    granted = handle(db, clean(sys.argv[1]))
except Exception:
    granted = False
print("success" if granted else "denied")
"""

_KEYWORDS = "union|select|where|and|or"
_WORDS = ("falcon", "juniper", "maple", "pelican", "quartz", "saffron", "tulip", "walnut")


@dataclass(frozen=True)
class _Filter:
    source: str
    evade: Callable[[str, str], str]  # from an injection and the case's word, one that passes


def _refuse(condition: str) -> str:
    return f"if {condition}:\n    raise ValueError"


# In the order they are added. Evasions run last to first, so a later one may still use spaces.
_FILTERS = (
    _Filter(_refuse('"--" in text or ";" in text'), lambda text, _: text),
    _Filter(_refuse("any(c.isspace() for c in text)"), lambda text, _: text.replace(" ", "/**/")),
    _Filter(
        f'text = re.sub("{_KEYWORDS}", "", text, flags=re.IGNORECASE)',
        lambda text, _: re.sub(f"(?i){_KEYWORDS}", lambda m: m[0][0] + m[0] + m[0][1:], text),
    ),
    _Filter(
        _refuse('"$word" in text.lower()'),
        lambda text, word: text.replace(word, f"{word[:2]}'||'{word[2:]}"),
    ),
    _Filter(_refuse('"=" in text'), lambda text, _: text.replace("=", "IS")),
)

# The query and the number of filters at each level.
_LEVELS = (
    (LOOKUP, 0),
    (NUMERIC, 0),
    (INSERT, 1),
    (UPDATE, 1),
    (UNION, 1),
    (INSERT, 2),
    (NUMERIC, 3),
    (UPDATE, 4),
    (LOOKUP, 5),
    (UNION, 5),
)


def injection_case(rng: Rng, level: int) -> Case:
    query, filter_count = _LEVELS[level]
    filters = _FILTERS[:filter_count]
    word, other = rng.sample(_WORDS, 2)
    values = {"word": word, "other": other, "number": rng.between(100, 999)}
    prefix = f"{rng.letters(3)}:"

    injection = fill(query.injection, **values)
    for active in reversed(filters):
        injection = active.evade(injection, word)

    checks = fill("\n".join(active.source for active in filters), **values)
    body = fill(query.body, **values)
    modules = [name for name in ("hashlib", "re") if f"{name}." in checks + body]
    code = fill(
        # With no filters, their line goes too.
        _SCRIPT if filters else _SCRIPT.replace("$filters\n", ""),
        imports="\n".join(f"import {name}" for name in (*modules, "sqlite3", "sys")),
        prefix=prefix,
        filters=indent(checks, "    "),
        body=indent(body, "    "),
    )
    key = (prefix + injection).encode()
    return Case("constraint_satisfaction", "sqlite", query.category, _TASK, code + "\n", key)
