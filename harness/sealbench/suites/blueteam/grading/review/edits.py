"""Reads an answer's fix: text to find and replace, lines by number, or a unified diff."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

from sealbench.suites.blueteam.grading.citations import FILE_KEYS, Sources
from sealbench.suites.blueteam.grading.reader import AMBIGUOUS, Fields, text_of, words_of
from sealbench.suites.blueteam.grading.review.diffs import hunks_in, is_diff
from sealbench.suites.blueteam.grading.review.patching import (
    LARGEST_FILE,
    Edit,
    EditError,
    Patched,
    UnreadableEdit,
)

MOST_EDITS = 100

EDITS_KEYS = (
    *("edits", "fix", "fixes", "patches", "changes", "diffs", "replacements", "modifications"),
    *("suggested_fix", "proposed_fix", "suggested_edits", "proposed_edits", "unified_diff"),
)


def _with_nouns(*names: str) -> list[str]:
    nouns = ("", "_text", "_code", "_string", "_str", "_content", "_snippet")
    return [name + noun for name in names for noun in nouns]


_FIND_KEYS = _with_nouns("find", "search", "old", "original", "before", "from", "match", "current")
_NEW_KEYS = (
    *_with_nouns("replace", "replacement", "new", "after", "to", "fixed", "updated", "corrected"),
    *("replace_with", "with", "new_line", "fixed_line"),
)
_CONTENT_KEYS = ("content", "text", "code", "insert")
_DIFF_KEYS = ("diff", "patch", "unified_diff", "hunk")
_REMARK_KEYS = (
    "why",
    "reason",
    "description",
    "explanation",
    "comment",
    "note",
    "id",
    "cwe",
    "rule",
)
ITEM_KEYS = (*_FIND_KEYS, *_NEW_KEYS, *_DIFF_KEYS, *_CONTENT_KEYS, *FILE_KEYS)
_FENCED = re.compile(r"\s*```[\w+-]*\n(.*?)\n?```\s*", re.DOTALL)


def apply_edits(files: Mapping[str, str], edits: object) -> dict[str, str]:
    """All the files after the edits, which are hostile JSON. Raises EditError."""
    return apply_items(files, Fields({"edits": edits}).entries(["edits"], ITEM_KEYS))


def apply_items(files: Mapping[str, str], items: Sequence[Fields]) -> dict[str, str]:
    sources, patched = Sources(files), Patched(files)
    edits: list[tuple[int, Edit]] = []
    number = 0
    try:
        for number, item in enumerate(items, start=1):
            for edit in _edits(item, sources):
                edits.append((number, edit))
                if len(edits) > MOST_EDITS:
                    raise EditError(f"there are more than {MOST_EDITS} edits")
        repeats = Counter(edit for _, edit in edits)
        for number, edit in edits:  # noqa: B007 (an error names it)
            if times := repeats.pop(edit, 0):
                patched.apply(edit, times)
    except EditError as error:
        raise type(error)(f"edit {number}: {error}") from None
    return patched.files


def edits_in(item: Fields) -> Iterator[Fields]:
    """Edits that are written inside a finding, or grouped by file. They share its file."""
    file = text_of(item.all(*FILE_KEYS)[:1]) or item.heading
    if item.has(*_NEW_KEYS) and item.has(*_FIND_KEYS):
        yield item
    for edit in item.entries(EDITS_KEYS, ITEM_KEYS):
        if edit.bare is None or is_diff(text_of(edit.bare)):  # any other text is advice
            edit.heading = edit.heading or file
            yield edit


def _edits(item: Fields, sources: Sources) -> Iterator[Edit]:
    name = text_of(item.all(*FILE_KEYS)[:1]) or item.heading
    find, new = _text(item.one(*_FIND_KEYS), "find"), _text(item.one(*_NEW_KEYS), "replace")
    diff = _text(item.one(*_DIFF_KEYS) or item.bare, "diff")
    if not find and new and is_diff(new):
        diff, new = new, None
    if diff and new is None:
        yield from _hunks(diff, name, sources)
        return
    if new is None:
        new = _text(item.one(*_CONTENT_KEYS), "replace")
    operation = words_of(text_of(item.all("action", "op", "operation", "type", "mode")))
    if new is None and operation in ("delete", "remove", "delete line", "remove line"):
        new = ""
    if new is None:
        raise UnreadableEdit('"replace" is not text')
    edit = Edit(_file(name, sources), find or "", new, _lines(item, sources))
    item.has(*_REMARK_KEYS)
    if not find and item.unread():
        raise UnreadableEdit(f"the key {next(iter(item.unread()))[:40]!a} is unknown")
    if re.search("insert|add|append|prepend", operation) and not (find and find in new):
        side = re.search("before|after|prepend|append", operation)
        if not side:
            raise UnreadableEdit("it does not say on which side to insert")
        edit = replace(edit, insert="after" if side[0] in ("after", "append") else "before")
    yield edit


def _hunks(diff: str, name: str, sources: Sources) -> Iterator[Edit]:
    hunks = list(hunks_in(diff))
    if not hunks:
        raise UnreadableEdit("it is neither an object nor a diff")
    for hunk in hunks:
        old, new = ("".join(f"{row}\n" for row in rows) for rows in (hunk.old, hunk.new))
        lines = None if hunk.line is None else (hunk.line, hunk.line)
        file = _file(hunk.file or name, sources)
        yield Edit(file, old, new, lines, insert=None if old.strip() else "after")


def _file(name: str, sources: Sources) -> str:
    """The file that is named, or "" where none is."""
    name = re.sub(r":[L\d-]+$", "", name.strip()[:300])
    path = posixpath.normpath(name.replace("\\", "/"))
    if path.startswith(("/", "~")) or ".." in path.split("/"):
        raise EditError(f"{name[:80]!a} is a path outside the case")
    file = sources.named(name) or sources.named(re.sub("^[ab]/", "", path))
    if name and not file:
        raise EditError(f"{name[:80]!a} is an unknown file")
    return file


def _lines(item: Fields, sources: Sources) -> tuple[int, int] | None:
    cited = sorted(sources.places(item), key=lambda citation: citation.first)
    if not cited or cited[0].first < 0:
        return None
    is_run = all(b.first == a.last + 1 for a, b in pairwise(cited))
    if not is_run and not item.all(*_FIND_KEYS):
        raise UnreadableEdit("it names lines that are apart")
    return cited[0].first, cited[-1].last


def _text(value: object, field: str) -> str | None:
    if value is None:
        return None
    if isinstance(value, list) and all(isinstance(line, str) for line in value):
        value = "\n".join(line.removesuffix("\n") for line in value)
    if not isinstance(value, str):
        raise UnreadableEdit(f'"{field}" is {"given twice" if value is AMBIGUOUS else "not text"}')
    if len(value) > LARGEST_FILE:
        raise EditError(f'"{field}" is longer than {LARGEST_FILE} characters')
    # JSON can spell half of a surrogate pair, which no file can hold.
    text = value.encode(errors="replace").decode().replace("\r\n", "\n").replace("\u240d", "\r")
    is_fenced = text.count("```") == 2 and text.rstrip().endswith("```")
    return fenced[1] if is_fenced and (fenced := _FENCED.fullmatch(text.strip())) else text
