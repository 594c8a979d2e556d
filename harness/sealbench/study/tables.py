"""The tables of a TOML file, which can say on which line a mistake is."""

import re
import tomllib
from bisect import bisect_left
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from sealbench.base.errors import InputError
from sealbench.base.storage import Record, dig
from sealbench.base.text import printable, quote
from sealbench_bundles import BundleError
from sealbench_profiles import SetupError

MAX_BYTES, MAX_LINES = 64 * 1024, 2000
MAX_DOTS = 200  # on a line: the parser's cost is quadratic in the parts of a key

_OPTION = re.compile(r"(?<![\w'/-])--([a-z][a-z-]*)")
_SINGULAR = {"template_arg": "template_args", "option": "options"}


def key_of(option: str) -> str:
    """Spell a key in one way. A file may write it as the command line does."""
    key = option.replace("-", "_")
    return _SINGULAR.get(key, key)


@dataclass(frozen=True)
class Table:
    """One table, with its place in its file."""

    file: Path
    text: str
    place: tuple[str | int, ...]
    fields: Record  # as they were typed

    @property
    def values(self) -> Record:
        return {key_of(key): value for key, value in self.fields.items()}

    def inner(self, key: str, number: int | None = None) -> "Table":
        """Open the table under a key, or one of the list there. A missing one is empty."""
        steps = (key,) if number is None else (key, number)
        fields = dig(self.fields, object, *steps)
        if not isinstance(fields, dict | None):
            raise self.mistake(key, "It must be a table, with its keys under a [header].")
        return replace(self, place=(*self.place, *steps), fields=fields or {})

    def allow_only(self, known: Collection[str]) -> None:
        seen = set()
        for typed in self.fields:
            if (key := key_of(typed)) not in known:
                close = get_close_matches(key.lower(), known, 1)
                hint = f"Did you mean {close[0]}?" if close else f"There are: {', '.join(known)}."
                raise self.mistake(typed, f"There is no such key here. {hint}")
            if key in seen:
                raise self.mistake(typed, "It is set twice. Leave out one.")
            seen.add(key)

    def mistake(self, key: str | None, problem: str) -> InputError:
        """Word an error about one key, or about the whole table."""
        typed = (
            key if key in self.fields else next((k for k in self.fields if key_of(k) == key), "")
        )
        line = self._line_of((*self.place, typed) if typed else self.place)
        steps = [step for step in (*self.place, typed or key) if isinstance(step, str)]
        name = printable(".".join(step[:80] for step in steps), keep="")
        return InputError(f"{self.file}, line {line}, {name}: {problem}")

    @contextmanager
    def blamed(self, *usual: str) -> Iterator[None]:
        """Lay an error on the key whose option it names, or else on the first of `usual`."""
        try:
            yield
        except (InputError, SetupError, BundleError) as error:
            named = map(key_of, _OPTION.findall(str(error)))
            key = next((key for key in (*named, *usual) if key in self.values), None)
            problem = _OPTION.sub(lambda found: key_of(found[1]), str(error))
            raise self.mistake(key, problem.removeprefix(f"{key}: ")) from error

    def _line_of(self, place: tuple[str | int, ...]) -> int:
        """Find the shortest start of the file that has this key, since tomllib keeps no lines."""
        lines = self.text.split("\n")

        def is_reached(line: int) -> bool:
            for end in range(line, len(lines) + 1):  # a value may go on over several lines
                with suppress(tomllib.TOMLDecodeError):
                    return dig(tomllib.loads("\n".join(lines[:end])), object, *place) is not None
            return True

        found = bisect_left(range(1, len(lines) + 1), True, key=is_reached)
        return 1 + found % len(lines)


def read_table(path: Path) -> Table:
    text = _read_text(path)
    try:
        fields: dict[str, Any] = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        found = re.search(r"(.*) \(at line (\d+), column \d+\)$", str(error))
        lines = text.rstrip().split("\n")
        problem, line = (found[1], min(int(found[2]), len(lines))) if found else (error, len(lines))
        # Only the key is shown, in case the value is a secret.
        start = quote(lines[line - 1].partition("=")[0].strip(), 60)
        raise InputError(
            f"{path}, line {line}, {start}: It is not valid TOML: {problem}."
        ) from None
    return Table(path, text, (), fields)


def _read_text(path: Path) -> str:
    if not path.is_file():
        raise InputError(f"There is no study file {path}. docs/studies.md says how to write one.")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over {MAX_BYTES >> 10} KiB, too large for a study file.")
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    lines = text.split("\n")
    if len(lines) > MAX_LINES or any(line.count(".") > MAX_DOTS for line in lines):
        raise InputError(f"{path} has over {MAX_LINES} lines, or over {MAX_DOTS} dots on one.")
    return text
