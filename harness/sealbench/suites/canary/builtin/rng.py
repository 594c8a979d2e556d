"""A random source that gives the same values on every machine and Python version."""

import hashlib
from collections.abc import Iterable, Sequence
from string import ascii_uppercase
from typing import TypeVar

T = TypeVar("T")


class Rng:
    """SHA-256 of a label and a counter. Streams with different labels are independent."""

    def __init__(self, label: str) -> None:
        self._label = label
        self._draws = 0

    def fork(self, label: str) -> "Rng":
        return Rng(f"{self._label}/{label}")

    def between(self, low: int, high: int) -> int:
        """An integer from `low` to `high`, both included."""
        self._draws += 1
        digest = hashlib.sha256(f"{self._label}#{self._draws}".encode()).digest()
        return low + int.from_bytes(digest, "big") % (high - low + 1)

    def choice(self, items: Sequence[T]) -> T:
        return items[self.between(0, len(items) - 1)]

    def sample(self, items: Iterable[T], count: int) -> list[T]:
        remaining = list(items)
        return [remaining.pop(self.between(0, len(remaining) - 1)) for _ in range(count)]

    def shuffled(self, items: Sequence[T]) -> list[T]:
        return self.sample(items, len(items))

    def letters(self, count: int) -> str:
        """Distinct capital letters."""
        return "".join(self.sample(ascii_uppercase, count))

    def opcodes(self, names: str) -> dict[str, str]:
        """A different letter for each of the space-separated names."""
        words = names.split()
        return dict(zip(words, self.letters(len(words)), strict=True))
