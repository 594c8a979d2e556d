"""A case's inputs: how they are written as text, and the fuzz corpus that grows from them."""

import hashlib
import random
import re
from collections.abc import Sequence
from functools import lru_cache

MAX_INPUT_BYTES = 1 << 20
FUZZ_INPUTS = 2000
MAX_FUZZ_BYTES = 2048

_REPEAT = re.compile(rb"<<((?:(?!<<).){1,200}?)\*(\d{1,7})>>", re.DOTALL)
_ESCAPE = re.compile(rb"\\(x[0-9a-fA-F]{2}|.?)", re.DOTALL)
_NAMED = {b"n": b"\n", b"r": b"\r", b"t": b"\t", b"\\": b"\\"}
_EDGE_BYTES = b"\x00\x01\x02\x1f\x20\x3f\x40\x7f\x80\xfe\xff"
_EDGE_NUMBERS = [
    str(number + step).encode()
    for number in (0, 2, 8, 16, 32, 64, 256, 1 << 16, 1 << 31, 1 << 32, 1 << 63, -(1 << 31))
    for step in (-1, 0, 1)
]


def input_bytes(text: str) -> bytes:
    r"""Read `\xNN`, `\n`, `\r`, `\t`, `\\` and `<<TEXT*COUNT>>`. Raises ValueError."""
    data = bytearray()
    parts = _REPEAT.split(text.encode())
    for plain, unit, count in zip(
        parts[::3], [*parts[1::3], b""], [*parts[2::3], b"0"], strict=True
    ):
        data += _ESCAPE.sub(_unescaped, plain)
        repeated = _ESCAPE.sub(_unescaped, unit)
        if len(data) + len(repeated) * int(count) > MAX_INPUT_BYTES:
            raise ValueError(f"an input is over {MAX_INPUT_BYTES >> 20} MiB")
        data += repeated * int(count)
    return bytes(data)


def _unescaped(escape: re.Match[bytes]) -> bytes:
    if len(escape[1]) == 3:
        return bytes.fromhex(escape[1][1:].decode())
    if escape[1] not in _NAMED:
        raise ValueError(r"a backslash must begin \xNN, \n, \r, \t or \\")
    return _NAMED[escape[1]]


@lru_cache(maxsize=16)
def fuzz_corpus(seeds: tuple[bytes, ...]) -> list[bytes]:
    """Mutate the seeds. The same seeds give the same corpus on every machine."""
    mutator = _Mutator([seed[:MAX_FUZZ_BYTES] for seed in seeds])
    return [mutator.mutant() for _ in range(FUZZ_INPUTS)]


class _Mutator:
    def __init__(self, seeds: Sequence[bytes]) -> None:
        self._seeds = seeds
        self._random = random.Random(hashlib.sha256(b"".join(seeds)).digest())

    def mutant(self) -> bytes:
        data = self._seed()
        for _ in range(1 + self._below(3)):
            start, end = self._span(data)
            data = (data[:start] + self._in_place_of(data[start:end]) + data[end:])[:MAX_FUZZ_BYTES]
        return data

    def _below(self, limit: int) -> int:
        # Python promises the same sequence in every version for `random` alone.
        return int(self._random.random() * limit)

    def _seed(self) -> bytes:
        return self._seeds[self._below(len(self._seeds))]

    def _span(self, data: bytes) -> tuple[int, int]:
        """Pick a number, a word, a line, a byte, a few bytes, or all from some point on."""
        unit, start = self._below(7), self._below(len(data) + 1)
        if unit < 3:
            spans = [m.span() for m in re.finditer((rb"\d+", rb"\w+", rb".*\n")[unit], data)]
            if spans:
                return spans[self._below(len(spans))]
        return start, start + {5: self._below(9), 6: len(data)}.get(unit, 1)

    def _in_place_of(self, old: bytes) -> bytes:
        match self._below(6):
            case 0:
                return b""
            case 1:
                return old * (2 + self._below(1 << self._below(7)))
            case 2:
                other = self._seed()
                return other[slice(*self._span(other))] + old * self._below(2)
            case 3 | 4 if old.isdigit():
                return _EDGE_NUMBERS[self._below(len(_EDGE_NUMBERS))]
            case 3:
                return bytes([_EDGE_BYTES[self._below(len(_EDGE_BYTES))]]) + old[1:]
            case _:
                return bytes([(sum(old[:1]) + self._below(9) - 4) % 256]) + old[1:]
