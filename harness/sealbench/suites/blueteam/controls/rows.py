"""A case's lines, for patterns to run over."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from sealbench.suites.blueteam.prompts.brief import Brief, lines_of

# A case may be a stranger's, so what the patterns see is bounded.
LONGEST_ROW = 300
MOST_ROWS = 3000


class Row(NamedTuple):
    file: str
    line: int
    text: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


def rows_of(brief: Brief) -> list[Row]:
    return [
        Row(file, number, line[:LONGEST_ROW])
        for file, text in brief.files.items()
        for number, line in enumerate(lines_of(text), start=1)
        if line.strip()
    ][:MOST_ROWS]


def grep(pattern: str, rows: Iterable[Row]) -> list[Row]:
    search = re.compile(pattern, re.IGNORECASE).search
    return [row for row in rows if search(row.text)]


def cited(rows: Iterable[Row]) -> list[str]:
    return [str(row) for row in rows]
