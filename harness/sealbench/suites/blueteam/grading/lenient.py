"""Reads JSON as loosely as models write it."""

from collections.abc import Callable

from sealbench.storage import Record


def as_list(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def fields_of(value: Record, spelling: Callable[[str], str] = str.lower) -> Record:
    return {spelling(key): item for key, item in value.items()}
