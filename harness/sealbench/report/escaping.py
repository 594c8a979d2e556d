"""Keeps a model's text, and a stranger's, as text in each format."""

import base64
import csv
import hashlib
import io
import re
from collections.abc import Iterable, Iterator, Mapping

from markupsafe import Markup

from sealbench.base.text import printable

# Also the starts of what Markdown turns into a link by itself.
_MARKDOWN_SYNTAX = re.compile(r"[\\`*_\[\]<>|&~$!#@]|:(?=//)|(?<=www)\.", re.IGNORECASE)
_FORMULA = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")


class Markdown(str):
    """Text that is already safe."""


def html_value(value: object) -> object:
    return printable(value, keep="\n\t") if type(value) is str else value


def markdown_value(value: object) -> object:
    if isinstance(value, Markdown) or not isinstance(value, str):
        return value
    return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", printable(value, keep=""))


def fenced(text: str) -> Markdown:
    """A code block that the text cannot close."""
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    body = printable(text, keep="\n\t")
    return Markdown(f"{fence}text\n{body}\n{fence}")


def script_hash(script: str) -> Markup:
    """Lets a page's policy allow its own script, and no other."""
    return Markup(f"sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}")


def csv_table(rows: Iterable[Mapping[str, object]]) -> Iterator[bytes]:
    def cell(value: object) -> object:
        if not isinstance(value, str):
            return value
        text = printable(value, keep="\n")
        return f"'{text}" if _FORMULA.match(text) else text  # or a spreadsheet would run it

    table = io.StringIO()
    # All text is quoted, for spreadsheets that split at semicolons.
    writer = csv.writer(table, quoting=csv.QUOTE_NONNUMERIC)
    for number, row in enumerate(rows):
        writer.writerows([*[list(row)] * (not number), map(cell, row.values())])
        yield table.getvalue().encode()
        table.seek(0)
        table.truncate()
