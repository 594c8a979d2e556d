"""Splits a unified diff into hunks. Models miscount lines, so the counts are ignored."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

_OPENING = re.compile(r"^(?:@@|--- .*\n\+\+\+ |diff --git |\*\*\* Update File:)", re.MULTILINE)
_FILE = re.compile(r"(?:\+\+\+|\*\*\* Update File:) +([^\t]+)")
_HUNK = re.compile(r"@@(?: -(\d{1,9}))?")
_NOISE = re.compile(r"diff --git |index \w+\.\.|\\ No newline|\*\*\* (?:Begin|End) |```")


@dataclass
class Hunk:
    file: str | None
    line: int | None  # where `old` starts; if that is empty, the line before the new ones
    old: list[str] = field(default_factory=list)
    new: list[str] = field(default_factory=list)


def is_diff(text: str) -> bool:
    return bool(_OPENING.search(text))


def hunks_in(diff: str) -> Iterator[Hunk]:
    rows = diff.strip("\n").split("\n")
    hunks = [Hunk(None, None)]
    for row, before, after in zip(rows, ["", *rows], [*rows[1:], ""], strict=False):
        if _NOISE.match(row) or (row.startswith("--- ") and after.startswith("+++ ")):
            continue
        if (file := _FILE.match(row)) and (row[0] == "*" or before.startswith("--- ")):
            hunks.append(Hunk(file[1].strip(), None))
        elif opening := _HUNK.match(row):
            hunks.append(Hunk(hunks[-1].file, int(opening[1]) if opening[1] else None))
        else:
            text = row[1:] if row[:1] in "+- " else row
            hunks[-1].old += [] if row.startswith("+") else [text]
            hunks[-1].new += [] if row.startswith("-") else [text]
    return (hunk for hunk in hunks if hunk.old != hunk.new)
