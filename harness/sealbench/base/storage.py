"""JSON and files as the harness stores them."""

import hashlib
import json
import math
import os
import re
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, TypeVar

from pydantic import BaseModel, ValidationError

from sealbench.base.errors import InputError
from sealbench.base.spool import Lazy

Record = dict[str, Any]
Content = bytes | Iterable[bytes]  # of a file; a large one comes in pieces, once
Model = TypeVar("Model", bound=BaseModel)

MAX_DEPTH = 32
MAX_VALUES = 2_000_000  # parsed, the three bytes of "{}," take seventy

_MARKS = ",[{"  # outside strings, about one for each value
_UP_TO_A_MARK = re.compile(r'(?:[^"\[{,]++|"(?:[^"\\]++|\\.)*+"?)*+(?:[\[{,]|\Z)', re.DOTALL)


def parse_json(text: str | bytes, max_depth: int = MAX_DEPTH, max_values: int = MAX_VALUES) -> Any:
    """Parse someone else's JSON. Raises ValueError, also if it is too deep or too numerous."""
    if not isinstance(text, str | bytes):
        raise TypeError(f"JSON is text, not {type(text).__name__}")
    decoded = (
        text.decode(json.detect_encoding(text), "surrogatepass")
        if isinstance(text, bytes)
        else text
    )
    if holds_more(lambda: [decoded], max_values):
        raise ValueError(f"it holds more than {max_values:,} values")
    too_deep = ValueError(f"it nests deeper than {max_depth} levels")
    try:
        value = json.loads(decoded)
    except RecursionError:
        raise too_deep from None
    level = [value]
    for _ in range(max_depth):
        level = [
            child
            for parent in level
            if isinstance(parent, dict | list)
            for child in (parent.values() if isinstance(parent, dict) else parent)
        ]
        if not level:
            return value
    raise too_deep


def dig(value: Any, kind: Any, *path: str | int) -> Any:
    """The value at `path` if it is of that kind, else None. Servers omit and null at will."""
    for step in path:
        try:
            value = value[step]
        except (LookupError, TypeError):
            return None
    return value if isinstance(value, kind) else None


def holds_more(texts: Callable[[], Iterable[str]], values: int) -> bool:
    """Whether these JSON texts hold more than so many values in all, found without parsing."""
    if sum(text.count(mark) for text in texts() for mark in _MARKS) <= values:
        return False
    marks = chain.from_iterable(map(_UP_TO_A_MARK.finditer, texts()))
    return any(islice(marks, values, None))


def upstream_json(value: object) -> bytes:
    """The bytes that upstream writes for this value, NaN included."""
    return json.dumps(value, indent=4).encode()


def upstream_chunks(value: object) -> Iterator[bytes]:
    """The same bytes, a row at a time."""
    if not isinstance(value, list) or not value:
        yield upstream_json(value)
        return
    for number, row in enumerate(value):
        yield (b",\n    " if number else b"[\n    ") + upstream_json(row).replace(b"\n", b"\n    ")
    yield b"\n]"


def upstream_sha256(value: object) -> str:
    digest = hashlib.sha256()
    for chunk in upstream_chunks(value):
        digest.update(chunk)
    return digest.hexdigest()


def strict_json(value: object, indent: int | None = None) -> bytes:
    """ASCII JSON that any parser accepts, ending in a newline."""
    return json.dumps(plain(value), indent=indent, allow_nan=False).encode() + b"\n"


def plain(value: object) -> Any:
    """Reduce to JSON types. A program can print NaN or Infinity as its score: those become text."""
    if isinstance(value, BaseModel):
        return plain(value.model_dump())
    if isinstance(value, Lazy):
        return plain(value.load())
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)
    return str(value) if isinstance(value, Path) else value


def first_problem(error: ValueError) -> str:
    """One line for a failed parse or validation."""
    if not isinstance(error, ValidationError):
        return str(error)
    problem = error.errors()[0]
    field = ".".join(map(str, problem["loc"]))
    return f"field '{field}': {problem['msg']}" if field else problem["msg"]


def from_options(model: type[Model], /, **options: object) -> Model:
    """Build from the user's options. A bad one is named as it was typed."""
    try:
        return model(**options)
    except ValidationError as error:
        problem = error.errors()[0]
        name = str(problem["loc"][0]).replace("template_args", "template_arg").replace("_", "-")
        raise InputError(f"--{name}: {problem['msg'].removeprefix('Value error, ')}.") from None


def write_atomically(path: Path, data: Content) -> None:
    with atomic_file(path) as file:
        file.writelines([data] if isinstance(data, bytes) else data)


@contextmanager
def atomic_file(path: Path) -> Iterator[IO[bytes]]:
    """After a crash, `path` holds its old content or all of the new."""
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
