"""Layers that check the payload with arithmetic simple enough to work by hand."""

from functools import reduce
from itertools import accumulate
from operator import xor

from ...rng import Rng
from ...template import fill
from .layer import Layer, LayerFamily

_SUM = """
// The last byte brings the sum of all bytes to a fixed value.
Reader check_sum(Reader in) {
    require(in.left > 0);
    uint8_t sum = 0;
    for (size_t i = 0; i < in.left; i++) sum += in.at[i];
    require(sum == $total);
    return {in.at, in.left - 1};
}
"""

_PARITY = """
// Two parity bytes come first: one for the even positions of the payload, one for the odd.
Reader check_parity(Reader in) {
    int parity[2];
    for (int& lane : parity) lane = in.u8();
    for (size_t i = 0; i < in.left; i++) parity[i % 2] ^= in.at[i];
    require(parity[0] == $even && parity[1] == $odd);
    return in;
}
"""

_RUNNING_SUMS = """
// The first byte holds two running sums of the payload, one in each half.
Reader check_sums(Reader in) {
    int stated = in.u8(), low = $start, high = 0;
    for (size_t i = 0; i < in.left; i++) {
        low = (low + in.at[i]) % 16;
        high = (high + low) % 16;
    }
    require(stated == high * 16 + low);
    return in;
}
"""


def _sum(rng: Rng) -> Layer:
    total = rng.between(1, 255)

    def wrap(payload: bytes) -> bytes:
        return payload + bytes([(total - sum(payload)) % 256])

    return Layer("check_sum", fill(_SUM, total=total), wrap)


def _parity(rng: Rng) -> Layer:
    even, odd = rng.sample(range(16, 256), 2)

    def wrap(payload: bytes) -> bytes:
        return bytes([reduce(xor, payload[::2], even), reduce(xor, payload[1::2], odd)]) + payload

    return Layer("check_parity", fill(_PARITY, even=hex(even), odd=hex(odd)), wrap)


def _running_sums(rng: Rng) -> Layer:
    start = rng.between(1, 15)

    def wrap(payload: bytes) -> bytes:
        lows = [start + total for total in accumulate(payload)]
        return bytes([sum(lows) % 16 * 16 + lows[-1] % 16]) + payload

    return Layer("check_sums", fill(_RUNNING_SUMS, start=start), wrap)


CHECKSUMS: LayerFamily = (_sum, _parity, _running_sums)
