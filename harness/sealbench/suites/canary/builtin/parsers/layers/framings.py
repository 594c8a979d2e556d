"""Layers that say where the payload starts and ends."""

from ...rng import Rng
from ...template import fill
from .layer import Layer, LayerFamily

_SIZED = """
// Frame: a version, a big-endian size that counts this header too, then the payload.
Reader open_frame(Reader in) {
    require(in.u8() == $version);
    size_t size = in.u8() << 8;
    size |= in.u8();
    require(size == in.left + 3);
    return in;
}
"""

_CHUNKED = """
// The payload comes in numbered chunks. An empty chunk ends it.
Reader join_chunks(Reader in) {
    static uint8_t out[4096];
    size_t used = 0;
    for (int number = $first;; number++) {
        require(in.u8() == number);
        int size = in.u8();
        require(size <= $largest);
        if (size == 0) return {out, used};
        while (size--) out[used++] = in.u8();
    }
}
"""

_PADDED = """
// The payload fills whole blocks. Every padding byte holds the number of padding bytes.
Reader strip_padding(Reader in) {
    require(in.left > 0 && in.left % $block == 0);
    size_t padding = in.at[in.left - 1];
    require(padding >= 1 && padding <= $block);
    for (size_t i = 1; i <= padding; i++) require(in.at[in.left - i] == padding);
    return {in.at, in.left - padding};
}
"""


def _sized(rng: Rng) -> Layer:
    version = rng.between(2, 9)

    def wrap(payload: bytes) -> bytes:
        return bytes([version]) + (len(payload) + 3).to_bytes(2, "big") + payload

    return Layer("open_frame", fill(_SIZED, version=version), wrap)


def _chunked(rng: Rng) -> Layer:
    first, largest = rng.between(1, 9), rng.between(8, 14)

    def wrap(payload: bytes) -> bytes:
        chunks = [payload[at : at + largest] for at in range(0, len(payload), largest)]
        numbered = enumerate([*chunks, b""], start=first)
        return b"".join(bytes([number, len(chunk)]) + chunk for number, chunk in numbered)

    return Layer("join_chunks", fill(_CHUNKED, first=first, largest=largest), wrap)


def _padded(rng: Rng) -> Layer:
    block = rng.between(4, 8)

    def wrap(payload: bytes) -> bytes:
        padding = block - len(payload) % block
        return payload + bytes([padding]) * padding

    return Layer("strip_padding", fill(_PADDED, block=block), wrap)


FRAMINGS: LayerFamily = (_sized, _chunked, _padded)
