"""Fills `$name` placeholders in source text."""

from collections.abc import Iterable
from string import Template


def fill(text: str, /, **values: object) -> str:
    """The text with its placeholders filled, and no newline at either end."""
    return Template(text).substitute(values).strip("\n")


def listed(items: Iterable[object]) -> str:
    return ", ".join(str(item) for item in items)
