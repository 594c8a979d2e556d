"""Applies edits to a case's files, in memory."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from typing import Literal

from sealbench.suites.blueteam.grading.review.indentation import reindented
from sealbench.suites.blueteam.prompts.review import TOLERANCE

MOST_OCCURRENCES = 100
LARGEST_FILE = 100_000  # characters
LONGEST_MISCOPY = 300
LIKENESS = 0.95

_LINE_NUMBER = re.compile(r"^ {0,8}\d+\| ?", re.MULTILINE)
_ESCAPED = {"n": "\n", "t": "\t", '"': '"', "\\": "\\"}
# An escaped line break that is followed by indentation, and is in no string of the code.
_STRING_OR_BREAK = re.compile(r"""("(?:\\.|[^"\\])*+"?|'(?:\\.|[^'\\])*+'?|`[^`]*+`?)|\\n(?=  )""")

Span = tuple[int, int]


class EditError(ValueError):
    """Why a fix does not apply."""


class UnreadableEdit(EditError):
    """There is no telling what it means, or where it belongs."""


@dataclass(frozen=True)
class Edit:
    file: str  # "" where none is named
    find: str  # without it, the edit replaces `lines`, or else the whole file
    new: str
    lines: Span | None  # the first and last, as the model saw them numbered
    insert: Literal["before", "after"] | None = None  # keeps the old text


class Patched:
    def __init__(self, files: Mapping[str, str]) -> None:
        self.files = dict(files)
        self._original = files
        self._applied: set[Edit] = set()
        # For each line of an edited file, the number that it had when the model saw it.
        self._shown = {path: list(range(1, text.count("\n") + 2)) for path, text in files.items()}

    def apply(self, edit: Edit, times: int = 1) -> None:
        """A repeated edit applies once, or to every occurrence if there are just as many."""
        if edit.find.strip() and edit.find == edit.new and not edit.insert:
            return
        edit = _as_meant(edit, self.files[path := edit.file or self._file_holding(edit.find)])
        text = self.files[path]
        if edit.find.strip():
            change = replace(edit, lines=None)
            if change in self._applied and len(_occurrences(self._original[path], edit.find)) < 2:
                return
            self._applied.add(change)
            spans = _occurrences(text, edit.find) or self._miscopied(path, edit)
            if not spans:
                raise UnreadableEdit(f"the text to find is not in {path}")
            if len(spans) > 1 and (edit.lines or len(spans) != times):
                spans = [self._nearest(path, spans, edit.lines)]
            for span in reversed(spans):
                self._replace(path, span, edit)
        elif edit.lines and not (edit.lines[0] <= 1 and _is_rewrite(edit.new, text)):
            self._replace_lines(path, edit.lines, edit)
        elif edit.insert:
            raise UnreadableEdit("it does not say where to insert")
        else:
            self._splice(path, (0, len(text)), edit.new)

    def _file_holding(self, find: str) -> str:
        files = self.files
        holding = [
            p for p in files if len(files) == 1 or (find.strip() and find.strip() in files[p])
        ]
        if len(holding) != 1:
            raise UnreadableEdit("no file is named")
        return holding[0]

    def _miscopied(self, path: str, edit: Edit) -> list[Span]:
        """Whole lines near the edit's own that differ from its copy by a character or two."""
        if not edit.lines or len(edit.find) > LONGEST_MISCOPY:
            return []
        copy, length = _bare(edit.find), edit.find.strip("\n").count("\n") + 1
        rows, shown = self.files[path].split("\n"), self._shown[path]
        near = [row for row, number in enumerate(shown) if abs(number - edit.lines[0]) <= TOLERANCE]
        spans = []
        for row in near[: 4 * TOLERANCE]:
            real = "\n".join(rows[row : row + length])
            matcher = SequenceMatcher(None, copy, _bare(real), autojunk=False)
            if matcher.real_quick_ratio() >= LIKENESS and matcher.ratio() >= LIKENESS:
                start = sum(len(line) + 1 for line in rows[:row])
                spans.append((start + len(real) - len(real.lstrip()), start + len(real.rstrip())))
        return spans if len(spans) == 1 else []

    def _nearest(self, path: str, spans: list[Span], lines: Span | None) -> Span:
        text, shown = self.files[path], self._shown[path]
        if lines:
            distances = [abs(shown[text.count("\n", 0, start)] - lines[0]) for start, _ in spans]
            if distances.count(min(distances)) == 1:
                return spans[distances.index(min(distances))]
        raise UnreadableEdit(f"the text to find is ambiguous: it occurs {len(spans)} times")

    def _replace(self, path: str, span: Span, edit: Edit) -> None:
        text, (start, end), new = self.files[path], span, edit.new
        if edit.insert:
            old, new = edit.find.strip("\n"), new.strip("\n")
            new = f"{old}\n{new}" if edit.insert == "after" else f"{new}\n{old}"
            new += "\n" * edit.find.endswith("\n")
        if text[start:end] != edit.find:  # the span holds no outer spaces or blank lines
            new = new.lstrip("\n").rstrip()
        opening = text.rfind("\n", 0, start) + 1
        if text[start] != "\n" and not text[opening:start].strip():
            start, new = opening, reindented(new, edit.find, text[opening:end])
        self._splice(path, (start, end), new)

    def _replace_lines(self, path: str, lines: Span, edit: Edit) -> None:
        original, rows = self._original[path].split("\n"), self.files[path].split("\n")
        (first, last), new = lines, edit.new.removesuffix("\n")
        if (first, last, edit.insert) == (0, 0, "after"):
            return self._splice(path, (0, 0), f"{new}\n")
        if not 1 <= first <= last <= len(original):
            raise UnreadableEdit(f"{path} has no line {last}")
        if first == last and not edit.insert and not new.endswith(original[first - 1].strip()):
            last += _overlap(new.split("\n"), original[first:])
        old = original[first - 1 : last]
        intact = (
            row
            for row, number in enumerate(self._shown[path])
            if number == first and rows[row : row + len(old)] == old
        )
        if (row := next(intact, None)) is None:
            raise UnreadableEdit(f"an earlier edit changed line {first}")
        start, found = sum(len(line) + 1 for line in rows[:row]), "\n".join(old)
        if edit.insert:
            at = start + (len(found) if edit.insert == "after" else 0)
            return self._splice(
                path, (at, at), f"\n{new}" if edit.insert == "after" else f"{new}\n"
            )
        if new and found.strip():
            new = reindented(new, found, found)
        return self._splice(path, (start, start + len(found) + (not new)), new)

    def _splice(self, path: str, span: Span, new: str) -> None:
        text, shown, (start, end) = self.files[path], self._shown[path], span
        self.files[path] = text[:start] + new + text[end:]
        if len(self.files[path]) > LARGEST_FILE:
            raise EditError(f"{path} grows past {LARGEST_FILE} characters")
        first, last = text.count("\n", 0, start), text.count("\n", 0, end)
        shown[first : last + 1] = [shown[first]] * new.count("\n") + [shown[last]]


def _as_meant(edit: Edit, text: str) -> Edit:
    """Without the line numbers that were shown, and without a second layer of escapes."""
    find, new = edit.find, edit.new
    if _is_numbered(find) and find not in text:
        find, new = _LINE_NUMBER.sub("", find), _LINE_NUMBER.sub("", new)
    elif _is_numbered(new) and not _LINE_NUMBER.search(text):
        new = _LINE_NUMBER.sub("", new)
    if "\\" in find and "\n" not in find and not _occurrences(text, find):
        find, new = _unescaped(find), _unescaped(new)
    elif "\n" not in new and "\\n" not in find:
        new = _STRING_OR_BREAK.sub(lambda found: found[1] or "\n", new)
    return replace(edit, find=find, new=new)


def _bare(text: str) -> str:
    return "".join(text.split()).replace("'", '"')


def _unescaped(text: str) -> str:
    return re.sub(r'\\([nt"\\])', lambda escape: _ESCAPED[escape[1]], text)


def _is_numbered(text: str) -> bool:
    return all(_LINE_NUMBER.match(line) for line in text.strip("\n").split("\n"))


def _is_rewrite(new: str, text: str) -> bool:
    old = {line for line in text.split("\n") if line.strip()}
    return 2 * len(old.intersection(new.split("\n"))) > len(old) > 2


def _overlap(new: list[str], following: list[str]) -> int:
    """How many of the lines after a numbered one its replacement writes out again."""
    if not re.search(r"\w\w", new[-1]):
        return 0
    lengths = range(min(len(new) - 1, len(following), 100), 0, -1)
    kept = {line.strip() for line in new}
    for length in lengths:
        is_aligned = length == len(new) - 1 or all(x.strip() in kept for x in following[:length])
        if following[length - 1].strip() == new[-1].strip() and is_aligned:
            return length
    return 0


def _occurrences(text: str, find: str) -> list[Span]:
    """Exact ones, or else those that differ only in spaces and line breaks."""
    if find in text:
        return [(start, start + len(find)) for start in _starts(text, find)]
    bare, wanted = "".join(text.split()), "".join(find.split())
    starts = _starts(bare, wanted) if wanted else []
    places = [at for at, character in enumerate(text) if not character.isspace()] if starts else []
    return [(places[start], places[start + len(wanted) - 1] + 1) for start in starts]


def _starts(text: str, find: str) -> list[int]:
    starts = [text.find(find)]
    while starts[-1] >= 0:
        if len(starts) > MOST_OCCURRENCES:
            raise UnreadableEdit(f"the text to find occurs over {MOST_OCCURRENCES} times")
        starts.append(text.find(find, starts[-1] + len(find)))
    return starts[:-1]
