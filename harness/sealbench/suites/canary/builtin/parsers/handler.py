"""Turns a kind's template into a C++ handler, with one flaw or with none.

A template holds one parser at three depths. Each depth adds features to the format and has a flaw
of its own, while the flaws of the other depths are repaired. The notation:

- The first three columns list the depths that have the line; blank means all of them.
- `1:this~that`, in backticks, reads "this" when the flaw of depth 1 is planted, else "that".
- $name is a value drawn for the case.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from ..rng import Rng
from ..template import fill

_GUTTER = 3
_ALTERNATIVE = re.compile(r"`(\d):([^`~]*)~([^`~]*)`")

# One byte, several bytes, or the name of an opcode.
Token = int | bytes | str


@dataclass(frozen=True)
class Draw:
    """The values for one use of a template, and the input that reaches each depth's flaw."""

    opcodes: Mapping[str, str]
    values: Mapping[str, object]
    keys: tuple[Sequence[Token], Sequence[Token], Sequence[Token]]

    def key(self, depth: int) -> bytes:
        return b"".join(self._encode(token) for token in self.keys[depth])

    def _encode(self, token: Token) -> bytes:
        if isinstance(token, str):
            return self.opcodes[token].encode()
        return bytes([token]) if isinstance(token, int) else token


@dataclass(frozen=True)
class Handler:
    namespace: str
    body: str
    key: bytes | None  # None when no input crashes it


@dataclass(frozen=True)
class Kind:
    category: str
    namespace: str
    template: str
    draw: Callable[[Rng], Draw]

    def flawed(self, rng: Rng, depth: int) -> Handler:
        draw = self.draw(rng)
        return Handler(self.namespace, self._render(draw, depth, flaw=depth), draw.key(depth))

    def sound(self, rng: Rng, depth: int) -> Handler:
        return Handler(self.namespace, self._render(self.draw(rng), depth, flaw=None), None)

    def _render(self, draw: Draw, depth: int, flaw: int | None) -> str:
        lines = []
        for line in self.template.splitlines():
            depths, text = line[:_GUTTER].strip(), line[_GUTTER:]
            if depths and str(depth) not in depths:
                continue
            chosen = _ALTERNATIVE.sub(lambda m: m[2] if int(m[1]) == flaw else m[3], text)
            # A blank line left where a check was removed would point at the flaw.
            if chosen.strip() or not text:
                lines.append(chosen)
        return fill("\n".join(lines), **draw.opcodes, **draw.values)


def u16(value: int) -> bytes:
    """The bytes that the C++ `Reader::u16` reads as `value`."""
    return value.to_bytes(2, "little")
