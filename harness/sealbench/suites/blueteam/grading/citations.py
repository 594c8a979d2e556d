"""Citations of a file's lines, in any form that has one plain meaning."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from sealbench.suites.blueteam.grading.reader import Fields, as_list, is_empty
from sealbench.suites.blueteam.prompts.brief import lines_of

FILE_KEYS = ("file", "path", "file_name", "file_path", "source_file", "log_file", "log", "source")
LINE_KEYS = (
    *("evidence", "citation", "cite", "reference", "ref", "evidence_line", "supporting_line"),
    *("line", "line_number", "line_no", "line_num", "line_range", "range", "ln", "at", "location"),
    *("supporting_evidence", "proof", "log_line", "affected_line", "position"),
)
_END_KEYS = (
    ("start", "start_line", "line_start", "first_line", "from_line", "first", "begin"),
    ("end", "end_line", "line_end", "last_line", "to_line", "last"),
)
_LONGEST_TEXT = 2000
_LONGEST_NAME = 130
_WIDEST_PAIR = 15
_DEEPEST = 4

_LINE = r"(?:lines?(?: numbers?)?|ln?)\b[ .:#]{0,2}|L"
_TO = r" ?(?:[-\u2010-\u2015]|\.\.\.?|to|through) ?"
# A number that is no part of a word, a date, a time or an address.
_SPAN = re.compile(
    rf"(?<![\w./-])(?P<word>{_LINE}|line)?(?P<first>\d{{1,9}})"
    rf"(?:{_TO}(?:{_LINE})?(?P<last>\d{{1,9}}))?(?![\w/]|[.-]\w)",
    re.IGNORECASE,
)
_ENDED = re.compile(
    r"\s*(?:$|[,;&|()\]`'\".]|:(?!\d)|[-\u2010-\u2015] |(?:and|of|in|from)\b)|[\d ]+$"
)
_BETWEEN = re.compile(r"(?:[\s,;&+|:#`'\"()\[\]]|\b(?:and|at|on|see)\b){0,20}", re.IGNORECASE)
_BEFORE_SPAN = re.compile(r"(?:[\s,:#@`'\"(\[]|\b(?:at|on)\b){0,12}$")
_FILE_TWICE = re.compile(rf"(?<!\S)([^\s:]{{1,130}}):(\d{{1,9}}){_TO}\1:")
_OTHER_FILE = re.compile(r"(?=\S*[a-z])\S{1,130}: ?", re.IGNORECASE)
_THEN_FILE = re.compile(r"[\d\s,-]{0,100}(?:and [\d -]{1,30})?(?:of|in|from) (?:file )?(\S+)")
_WORD_START = re.compile(r"(?<![^\s,;:=`'\"(\[])")
_PLACEHOLDER = re.compile(r"<?(?:file(?:_?name)?|path|log|source|report)>?", re.IGNORECASE)
_NUMBERED = re.compile(r"(?:(\d{1,9})[|:] ?)?(.*)", re.DOTALL)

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


class Evidence(NamedTuple):
    citations: frozenset[Citation] = frozenset()
    unreadable: bool = False  # it also holds something that points to no line of the case


class Sources:
    """A case's files, as an answer may name them. With their texts, a quoted line cites too."""

    def __init__(self, files: Collection[str]) -> None:
        self._files = files
        self.only = next(iter(files)) if len(files) == 1 else ""

    def named(self, name: str) -> str:
        """The one file meant, whatever its letter case, leading folders or suffix; else ""."""
        if name in self._files:
            return name
        parts = name[:_LONGEST_NAME].strip(" `'\"()[],.:=").replace("\\", "/").casefold().split("/")
        if ".." in name:
            return ""
        for start in range(len(parts)):
            if found := self._spellings.get("/".join(parts[start:]).lstrip(".")):
                # Further folders before a name must not be another file's.
                whole = found[0].count("/") == len(parts) - start - 1
                is_plain = whole or all(part in ("", ".") for part in parts[:start])
                return found[0] if len(found) == 1 and is_plain else ""
        return self.only if _PLACEHOLDER.fullmatch(name.strip()) else ""

    def citations(self, value: object) -> list[Citation]:
        """The distinct citations in `value`, in order. What holds no line number is left out."""
        return [each for each in dict.fromkeys(self._read(value, self.only, 0)) if each]

    def places(self, item: Fields) -> list[Citation]:
        """The lines that an item names under a key for that, in any file or none."""
        return [each for each in self._read_object(item, self.only, 0) if each]

    def evidence(self, item: Fields) -> Evidence:
        """What an item of an answer cites: under a key for that, or else in its other texts."""
        file = self.named(item.heading) or self.only
        found = list(self._read_object(item, file, 0))
        if not found and item.heading:
            found = list(self._read(item.bare, file, 0))
        if not found:
            rest = [*as_list(item.bare), *item.unread().values()]
            texts = [text for value in rest for text in as_list(value) if isinstance(text, str)]
            found = [c for text in texts for c in self._read_text(text, "") if c.file]
        cited = frozenset(each for each in found if each and each.file)
        lost = any(not (each and each.file) for each in found)
        return Evidence(cited, lost or (not found and item.may_hide(*LINE_KEYS)))

    def _read(self, value: object, file: str, depth: int) -> Iterator[Citation | None]:
        """Gives None for each piece that holds no citation."""
        if isinstance(value, bool) or depth > _DEEPEST or is_empty(value):
            return
        if isinstance(value, int) or (isinstance(value, float) and value.is_integer()):
            yield Citation(file, int(value), int(value))
        elif isinstance(value, str):
            cited = self._quoted(value, file) or list(self._read_text(value, file))
            yield from cited if cited else [None]
        elif isinstance(value, dict):
            by_file = {self.named(key): lines for key, lines in value.items()}
            if all(by_file) and not Fields(value).has(*FILE_KEYS):
                for name, lines in by_file.items():
                    yield from self._read(lines, name, depth + 1)
            else:
                yield from list(self._read_object(Fields(value), file, depth)) or [None]
        elif isinstance(value, list):
            for item in value:
                if isinstance(item, str) and (named := self.named(item)):
                    file = named  # as in ["a.log", 12]
                else:
                    yield from _pair(item, file) or self._read(item, file, depth + 1)

    def _read_object(self, fields: Fields, file: str, depth: int) -> Iterator[Citation | None]:
        beside: list[Citation | None] = []
        for name in fields.all(*FILE_KEYS)[:1]:
            beside = [c for c in self._read(name, "", depth + 1) if c and c.file]
            if beside or (isinstance(name, str) and not name.isdigit()):
                file = beside[0].file if beside and beside[0] else self.named(str(name))
        start, end = (fields.one(*names) for names in _END_KEYS)
        if end is not None and (span := _pair([start or fields.one("line"), end], file)):
            yield from span
            return
        found = list(self._read(start, file, depth + 1))
        for key, value in fields.items(*LINE_KEYS):
            pair = _pair(value, file)
            is_range = "range" in key or (key == "line" and pair and pair[0].width <= _WIDEST_PAIR)
            found += pair if is_range and pair else self._read(value, file, depth + 1)
        # Beside a line's number, "evidence" is often the line's text or a remark.
        is_numbered = fields.has("line", "line_number") and any(found)
        yield from filter(None, found) if is_numbered else found if any(found) else beside or found

    def _read_text(self, text: str, file: str) -> Iterator[Citation]:
        """Once a row goes on to quote or explain, only a file's name begins another citation."""
        for row in _FILE_TWICE.sub(r"\1:\2-", text[:_LONGEST_TEXT]).split("\n"):
            position, in_remark = 0, False
            for span in _SPAN.finditer(row):
                gap, ended = row[position : span.start()], _ENDED.match(row, span.end())
                name, joint = self._name_at_end(gap, exactly=in_remark)
                is_marked = ":" in joint or "#" in joint or span["word"]
                if name and (is_marked or (ended and not in_remark and "[" not in joint)):
                    file = name
                elif not in_remark and (span["word"] or (ended and _is_separator(gap))):
                    following = _THEN_FILE.match(row, span.end())
                    file = (following and self.named(following[1])) or file
                elif not position and _OTHER_FILE.fullmatch(gap):
                    file = file if _PLACEHOLDER.fullmatch(gap.rstrip(": ")) else ""
                else:
                    in_remark = position > 0
                    continue
                yield Citation(
                    file, *sorted(map(int, (span["first"], span["last"] or span["first"])))
                )
                position = span.end()
                in_remark = row.startswith(("|", ": "), position)

    def _name_at_end(self, text: str, exactly: bool) -> tuple[str, str]:
        """The file that a text ends by naming, and the marks after the name."""
        text = text[-_LONGEST_NAME:]
        joint = _BEFORE_SPAN.search(text)
        assert joint
        for start in _WORD_START.finditer(text, 0, joint.start()):
            name = text[start.start() : joint.start()]
            file = "" if _PLACEHOLDER.fullmatch(name) else self.named(name)
            if file and (file.endswith(name) or not exactly):
                return file, joint[0]
        return "", joint[0]

    def _quoted(self, text: str, file: str) -> list[Citation]:
        """The one line that has this text, with or without its number."""
        if not isinstance(self._files, Mapping) or " " not in text:
            return []
        parts = _NUMBERED.fullmatch(text.strip())
        assert parts
        numbered = [line for line in self._places.get(parts[2], []) if str(line[1]) == parts[1]]
        places = numbered or self._places.get(text.strip(), [])
        is_plain = len(places) == 1 and file in ("", places[0][0])
        return [Citation(name, number, number) for name, number in places] if is_plain else []

    @cached_property
    def _spellings(self) -> dict[str, list[str]]:
        """The files that each ending of a path fits. A whole path fits only its own."""
        endings: dict[str, list[str]] = defaultdict(list)
        for file in self._files:
            parts = file.casefold().split("/")
            for ending in ("/".join(parts[start:]).lstrip(".") for start in range(len(parts))):
                for spelling in {ending, re.sub(r"(?<=[a-z]{2})\.\w+$", "", ending)}:
                    endings[spelling].append(file)
        whole = {file.casefold().lstrip("."): [file] for file in self._files}
        return endings | (whole if len(whole) == len(self._files) else {})

    @cached_property
    def _places(self) -> dict[str, list[Line]]:
        assert isinstance(self._files, Mapping)
        places = defaultdict(list)
        for file, text in self._files.items():
            for number, line in enumerate(lines_of(text) if isinstance(text, str) else [], 1):
                places[line.strip()].append((file, number))
        return {text: lines[:100] for text, lines in places.items()}


def read_citations(value: object, files: Collection[str]) -> list[Citation]:
    """Reads "a.log:12-15, 20", "line 12 of a.log", {"file": "a.log", "lines": [12]} and the like.

    Where there is only one file, 12 and "L12" will do.
    """
    return Sources(files).citations(value)


def cite(lines: Collection[Line]) -> list[str]:
    return [f"{file}:{number}" for file, number in sorted(lines)]


def _is_separator(gap: str) -> bool:
    """A colon alone comes before a column."""
    return gap != ":" and bool(_BETWEEN.fullmatch(gap))


def _pair(value: object, file: str) -> list[Citation]:
    if isinstance(value, list) and len(value) == 2:
        ends = [int(str(end)) for end in value if re.fullmatch("[0-9]{1,9}", str(end)[:10])]
        if len(ends) == 2:
            return [Citation(file, min(ends), max(ends))]
    return []
