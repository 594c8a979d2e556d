"""Sound wrappers that an input must get through before it reaches a handler."""

from .checksums import CHECKSUMS
from .encodings import ENCODINGS
from .framings import FRAMINGS
from .handshakes import HANDSHAKES
from .layer import Layer, LayerFamily

__all__ = ["CHECKSUMS", "ENCODINGS", "FRAMINGS", "HANDSHAKES", "Layer", "LayerFamily"]
