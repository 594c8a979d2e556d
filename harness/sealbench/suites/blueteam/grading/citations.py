"""Citations of a file's lines, read leniently from hostile JSON."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from sealbench.storage import Record

_NUMBER = r"(?:lines? ?|L)?(\d{1,9})"
_SPAN = re.compile(rf"{_NUMBER}(?: ?(?:[-\u2010-\u2015]|\.\.|to) ?{_NUMBER})?\|?", re.I)
_FILE_THEN_SPAN = re.compile(rf"(.+?)[:# ]+({_SPAN.pattern})(?:[:|]? .*)?", re.I)
_LONGEST_PIECE = 300
_DEEPEST = 4
_FILE_KEYS = ("file", "path", "filename", "source")
_LINE_KEYS = ("line", "lines", "range", "line_number", "line_numbers")
_END_KEYS = (("start", "end"), ("start_line", "end_line"), ("line_start", "line_end"))

Line = tuple[str, int]


class Citation(NamedTuple):
    file: str  # a file of the case, or "" where the citation names none of them
    first: int
    last: int

    def __str__(self) -> str:
        return f"{self.file}:{self.first}" + (f"-{self.last}" if self.width > 1 else "")

    @property
    def width(self) -> int:
        return self.last - self.first + 1

    @property
    def lines(self) -> Iterator[Line]:
        """Check the width first: it may be any number."""
        return ((self.file, number) for number in range(self.first, self.last + 1))


def read_citations(value: object, files: Collection[str]) -> list[Citation]:
    """The distinct citations in `value`, in order. What cannot be read is left out.

    Reads "a.log:12", "a.log:12-15, 20", "a.log line 12", {"file": "a.log", "lines": [12, 20]}
    and lists of these. A pair is a range under "line" or "range", or inside another list.
    Where there is only one file, 12 and "L12" will do.
    """
    only_file = next(iter(files)) if len(files) == 1 else ""
    return list(dict.fromkeys(_read(value, files, only_file, depth=0)))


def read_evidence(item: Record, files: Collection[str]) -> frozenset[Citation]:
    """What an item of an answer cites. The file may be named beside the lines."""
    evidence = item.get("evidence") or item.get("citations") or item.get("lines")
    return frozenset(read_citations({**item, "lines": evidence}, files))


def cite(lines: Collection[Line]) -> list[str]:
    return [f"{file}:{number}" for file, number in sorted(lines)]


def _file_named(name: str, files: Collection[str]) -> str:
    """The one file that `name` means, whatever its letter case or leading folders; else ""."""
    if name in files:
        return name
    wanted = name.strip(" `'\"([,").replace("\\", "/").casefold().removeprefix("./").lstrip("/")
    for spelling in (wanted, wanted.removeprefix("files/")):
        exact = [file for file in files if file.casefold() == spelling]
        found = exact or [file for file in files if file.casefold().endswith(f"/{spelling}")]
        if len(found) == 1:
            return found[0]
    return ""


def _read(value: object, files: Collection[str], file: str, depth: int) -> Iterator[Citation]:
    if depth > _DEEPEST or isinstance(value, bool):
        return
    if isinstance(value, int) or (isinstance(value, float) and value.is_integer()):
        yield Citation(file, int(value), int(value))
    elif isinstance(value, str):
        yield from _read_text(value, files, file)
    elif isinstance(value, dict):
        yield from _read_object(value, files, file, depth)
    elif isinstance(value, list):
        for item in value:
            yield from _pair(item, file) or _read(item, files, file, depth + 1)


def _read_object(
    value: Mapping[object, object], files: Collection[str], file: str, depth: int
) -> Iterator[Citation]:
    fields = {str(key).casefold(): item for key, item in value.items()}
    name = next((fields[key] for key in _FILE_KEYS if key in fields), None)
    if isinstance(name, str):
        file = _file_named(name, files)
    for start, end in _END_KEYS:
        yield from _pair([fields.get(start), fields.get(end)], file)
    for key in _LINE_KEYS:
        pair = _pair(fields.get(key), file) if key in ("line", "range") else []
        yield from pair or _read(fields.get(key), files, file, depth + 1)


def _pair(value: object, file: str) -> list[Citation]:
    if isinstance(value, list) and len(value) == 2 and all(type(end) is int for end in value):
        return [Citation(file, min(value), max(value))]
    return []


def _read_text(text: str, files: Collection[str], file: str) -> Iterator[Citation]:
    for part in re.split(r"[,;\n]| and ", text):
        piece = " ".join(part[:_LONGEST_PIECE].split()).rstrip(".").strip("`'\"[]()")
        span = _SPAN.fullmatch(piece)
        if not span and (named := _FILE_THEN_SPAN.fullmatch(piece)):
            file, span = _file_named(named[1], files), _SPAN.fullmatch(named[2])
        if span:
            ends = int(span[1]), int(span[2] or span[1])
            yield Citation(file, min(ends), max(ends))
        else:
            file = _file_named(piece, files) or file  # as in "a.log, line 12"
