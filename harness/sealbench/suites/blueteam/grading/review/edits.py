"""Applies an answer's fix, a list of {"file", "find", "replace", "line"}, to a case's files.

prompts/review.py explains the format to the model. Nothing here touches the disk.
"""

import posixpath
import re
from collections.abc import Collection, Mapping

from sealbench.suites.blueteam.grading.lenient import as_list, fields_of

MOST_EDITS = 100
MOST_OCCURRENCES = 100
LARGEST_FILE = 100_000  # characters

_LINE_NUMBER = re.compile(r"^ *\d+\| ?", re.MULTILINE)


class EditError(ValueError):
    """Why a fix does not apply."""


def case_path(name: object, paths: Collection[str]) -> str:
    """The file that a model means by "./a.py", "A.py", "b/a.py" or an unambiguous base name."""
    if not isinstance(name, str) or not name.strip():
        raise EditError("no file is named")
    path = posixpath.normpath(name.strip().replace("\\", "/"))
    if path in paths:
        return path
    if path.startswith(("/", "~")) or ".." in path.split("/"):
        raise EditError(f"{name[:80]!a} is a path outside the case")
    for spelling in (path.lower(), re.sub("^(a|b|files)/", "", path.lower())):
        meant = [known for known in paths if f"/{known.lower()}".endswith(f"/{spelling}")]
        if len(meant) == 1:
            return meant[0]
    raise EditError(f"{name[:80]!a} is an unknown file")


def apply_edits(files: Mapping[str, str], edits: object) -> dict[str, str]:
    """All the files after the edits, which are hostile JSON. Raises EditError."""
    listed = as_list(edits or [])
    if len(listed) > MOST_EDITS:
        raise EditError(f"there are more than {MOST_EDITS} edits")
    edited = dict(files)
    # For each line of the edited file, the number that it had when the model saw it.
    numbers = {path: list(range(1, text.count("\n") + 2)) for path, text in files.items()}
    for position, edit in enumerate(listed, start=1):
        try:
            if not isinstance(edit, dict):
                raise EditError("it is not an object")
            if any(edit.values()):  # an empty template asks for nothing
                _apply(fields_of(edit), edited, numbers)
        except EditError as error:
            raise EditError(f"edit {position}: {error}") from None
    return edited


def _apply(
    edit: Mapping[str, object], files: dict[str, str], numbers: dict[str, list[int]]
) -> None:
    path = case_path(edit.get("file"), files)
    text, shown = files[path], numbers[path]
    find, new = _text(edit.get("find") or "", "find"), _text(edit.get("replace"), "replace")
    if _is_numbered(find) and find not in text:
        find, new = _LINE_NUMBER.sub("", find), _LINE_NUMBER.sub("", new)
    spans = _occurrences(text, find) if find.strip() else [(0, len(text))]
    if not spans:
        raise EditError(f"the text to find is not in {path}")
    start, end = spans[0] if len(spans) == 1 else _chosen(spans, text, shown, edit.get("line"))
    if find.strip() and text[start:end] != find:
        new = _reindented(new, find, text[start:end])
    files[path] = text[:start] + new + text[end:]
    if len(files[path]) > LARGEST_FILE:
        raise EditError(f"{path} grows past {LARGEST_FILE} characters")
    first, last = text.count("\n", 0, start), text.count("\n", 0, end)
    shown[first + 1 : last + 1] = [shown[last]] * new.count("\n")


def _text(value: object, field: str) -> str:
    if isinstance(value, list) and all(isinstance(line, str) for line in value):
        value = "\n".join(value)
    if not isinstance(value, str):
        raise EditError(f'"{field}" is not text')
    if len(value) > LARGEST_FILE:
        raise EditError(f'"{field}" is longer than {LARGEST_FILE} characters')
    # JSON can spell half of a surrogate pair, which no file can hold.
    return value.encode(errors="replace").decode().replace("\r\n", "\n")


def _is_numbered(text: str) -> bool:
    return all(_LINE_NUMBER.match(line) for line in text.strip("\n").split("\n"))


def _occurrences(text: str, find: str) -> list[tuple[int, int]]:
    """Exact ones, or else whole lines that differ only in outer spaces and blank lines."""
    if find in text:
        return [(start, start + len(find)) for start in _starts(text, find)]
    wanted = [line.strip() for line in find.split("\n") if line.strip()]
    lines = [line for line in re.finditer(".+", text) if line[0].strip()]
    bare = "\n".join(["", *(line[0].strip() for line in lines), ""])
    rows = (bare.count("\n", 0, start) for start in _starts(bare, "\n".join(["", *wanted, ""])))
    return [(lines[row].start(), lines[row + len(wanted) - 1].end()) for row in rows]


def _starts(text: str, find: str) -> list[int]:
    starts = [text.find(find)]
    while starts[-1] >= 0:
        if len(starts) > MOST_OCCURRENCES:
            raise EditError(f"the text to find is ambiguous: over {MOST_OCCURRENCES} occurrences")
        starts.append(text.find(find, starts[-1] + 1))
    return starts[:-1]


def _chosen(
    spans: list[tuple[int, int]], text: str, shown: list[int], line: object
) -> tuple[int, int]:
    line = line[0] if isinstance(line, list) and line else line
    if isinstance(line, str | int | float) and (number := re.search(r"\d{1,6}", str(line))):
        distances, row, position = [], 0, 0
        for start, _ in spans:
            row, position = row + text.count("\n", position, start), start
            distances.append(abs(shown[row] - int(number[0])))
        if distances.count(min(distances)) == 1:
            return spans[distances.index(min(distances))]
    raise EditError(f"the text to find is ambiguous: it occurs {len(spans)} times")


def _reindented(new: str, find: str, found: str) -> str:
    """Shift the new text by as much as the model's copy of the old text was shifted."""
    copied, real = _indents(find), _indents(found)
    # A copy often starts at the first word, and keeps the true indentation from there on.
    first_only = len(real) > 1 and copied[1:] == real[1:]
    lines = new.strip("\n").split("\n")
    for row in range(1 if first_only else len(lines)):
        if lines[row].strip() and lines[row].startswith(copied[0]):
            lines[row] = real[0] + lines[row].removeprefix(copied[0])
    return "\n".join(lines)


def _indents(text: str) -> list[str]:
    return [line[: -len(line.lstrip())] for line in text.split("\n") if line.strip()]
