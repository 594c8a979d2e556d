"""Limits on hostile files. Work is counted, not timed, so every machine reaches one verdict."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from fnmatch import fnmatchcase

from sealbench.suites.blueteam.grading.infra.errors import TooLarge

MAX_CHARACTERS = 100_000  # in all of a case's files
MAX_DEPTH = 60
MAX_STEPS = 1_000_000
MAX_PATTERN = 2_000

_steps_left: ContextVar[int] = ContextVar("steps_left")


@contextmanager
def metered() -> Iterator[None]:
    token = _steps_left.set(MAX_STEPS)
    try:
        yield
    finally:
        _steps_left.reset(token)


def spend(steps: int = 1) -> None:
    _steps_left.set(_steps_left.get() - steps)
    if _steps_left.get() < 0:
        raise TooLarge("the files take too much work to evaluate")


def weigh(value: object, depth: int = 0) -> None:
    """Charge for a value as if every shared part were written out."""
    if depth > MAX_DEPTH:
        raise TooLarge("a value is nested too deeply")
    if isinstance(value, str) and len(value) > MAX_CHARACTERS:
        raise TooLarge("a value is too long")
    spend(1 + len(value) // 50 if isinstance(value, str) else 1)
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list):
        for item in value:
            weigh(item, depth + 1)


def glob(pattern: str, text: str) -> bool:
    """fnmatch never backtracks into an earlier `*`, so the work is at most the lengths' product."""
    if len(pattern) > MAX_PATTERN:
        raise TooLarge("a wildcard pattern is too long")
    spend(1 + len(pattern) // 10 + len(pattern) * len(text) // 2_000)
    return fnmatchcase(text, pattern)
