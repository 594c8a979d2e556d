"""Results go to stdout and all else to stderr. Whatever is printed stays plain text."""

import json
import sys
from collections.abc import Iterable
from enum import IntEnum
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from sealbench.base.text import printable

if TYPE_CHECKING:
    from rich.console import Console
    from rich.text import Text

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object to stdout.")]
Piece = str | tuple[str, str]  # text, or text and its style

PASSED, FAILED, WARNING, QUIET = "green", "bold red", "yellow", "dim"


class ExitCode(IntEnum):
    DONE = 0
    CHECK_FAILED = 1
    BAD_INPUT = 2
    STOPPED_AT_GATE = 3
    INCONCLUSIVE = 4
    INTERRUPTED = 130


def console(stderr: bool = False) -> "Console":
    from rich.console import Console

    return Console(stderr=stderr, soft_wrap=True, highlight=False, markup=False, emoji=False)


def line(*pieces: Piece) -> "Text":
    from rich.text import Text

    styled = ((piece, "") if isinstance(piece, str) else piece for piece in pieces)
    return Text.assemble(*((printable(text), style) for text, style in styled))


class Line(NamedTuple):
    label: str
    text: "Text"


def prose(*pieces: Piece) -> Line:
    return Line("", line(*pieces))


def field(label: str, *pieces: Piece) -> Line:
    return Line(label, line(*pieces))


def show(lines: Iterable[Line]) -> None:
    out = console()
    for label, text in lines:
        out.print(line((f"{label:<12}", QUIET)) + text if label else text)


def say(*pieces: Piece) -> None:
    console().print(line(*pieces))


def say_field(name: str, *pieces: Piece) -> None:
    show([field(name, *pieces)])


def print_json(value: object) -> None:
    sys.stdout.write(json.dumps(value, indent=2) + "\n")


def fail(
    message: str,
    as_json: bool,
    code: ExitCode = ExitCode.BAD_INPUT,
    status: str = "error",
    **details: object,
) -> int:
    console(stderr=True).print(line((f"{status}: ", FAILED), message))
    if as_json:
        print_json({"status": status, "error": message, **details})
    return code
