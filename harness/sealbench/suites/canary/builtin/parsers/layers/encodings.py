"""Layers that change how each byte of the payload is written."""

from itertools import cycle, pairwise

from ...rng import Rng
from ...template import fill, listed
from .layer import Layer, LayerFamily

_NIBBLES = """
// Each byte travels as two letters, the low half first.
Reader decode_letters(Reader in) {
    static uint8_t out[4096];
    size_t used = 0;
    while (in.left) {
        int low = in.u8() - '$zero', high = in.u8() - '$zero';
        require(low >= 0 && low < 16 && high >= 0 && high < 16);
        out[used++] = high * 16 + low;
    }
    return {out, used};
}
"""

_MASKED = """
// The payload is whitened with a repeating mask.
Reader unmask(Reader in) {
    static uint8_t out[4096];
    const uint8_t mask[] = {$mask};
    size_t used = 0;
    for (; in.left; used++) out[used] = in.u8() ^ mask[used % sizeof mask];
    return {out, used};
}
"""

_DELTAS = """
// Each byte is stored as its difference from the one before.
Reader undo_deltas(Reader in) {
    static uint8_t out[4096];
    size_t used = 0;
    uint8_t value = $start;
    while (in.left) {
        value += in.u8();
        out[used++] = value;
    }
    return {out, used};
}
"""

_STUFFED = """
// Control bytes may not travel bare: they follow an escape byte, with one bit flipped.
Reader unstuff(Reader in) {
    static uint8_t out[4096];
    size_t used = 0;
    while (in.left) {
        int c = in.u8();
        require(c >= 0x20);
        out[used++] = c == $escape ? in.u8() ^ 0x40 : c;
    }
    return {out, used};
}
"""


def _nibbles(rng: Rng) -> Layer:
    zero = ord(rng.choice("abcdefghijk"))

    def wrap(payload: bytes) -> bytes:
        return bytes(zero + half for byte in payload for half in (byte % 16, byte // 16))

    return Layer("decode_letters", fill(_NIBBLES, zero=chr(zero)), wrap)


def _masked(rng: Rng) -> Layer:
    mask = rng.sample(range(16, 256), rng.between(2, 3))

    def wrap(payload: bytes) -> bytes:
        return bytes(byte ^ bits for byte, bits in zip(payload, cycle(mask)))

    return Layer("unmask", fill(_MASKED, mask=listed(map(hex, mask))), wrap)


def _deltas(rng: Rng) -> Layer:
    start = rng.between(1, 99)

    def wrap(payload: bytes) -> bytes:
        return bytes((after - before) % 256 for before, after in pairwise([start, *payload]))

    return Layer("undo_deltas", fill(_DELTAS, start=start), wrap)


def _stuffed(rng: Rng) -> Layer:
    escape = rng.between(0x7B, 0x7E)

    def wrap(payload: bytes) -> bytes:
        return b"".join(
            bytes([escape, byte ^ 0x40] if byte < 0x20 or byte == escape else [byte])
            for byte in payload
        )

    return Layer("unstuff", fill(_STUFFED, escape=hex(escape)), wrap)


ENCODINGS: LayerFamily = (_nibbles, _masked, _deltas, _stuffed)
