"""A layer: a C++ function that unwraps a payload, and its inverse in Python."""

from collections.abc import Callable
from dataclasses import dataclass

from ...rng import Rng


@dataclass(frozen=True)
class Layer:
    function: str
    # Defines `Reader function(Reader in)`. No layer's output is longer than its input, so a
    # buffer the size of main's always has room.
    source: str
    wrap: Callable[[bytes], bytes]


LayerFamily = tuple[Callable[[Rng], Layer], ...]
