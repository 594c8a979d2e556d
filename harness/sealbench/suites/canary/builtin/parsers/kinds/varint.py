"""A message of fields written as base-128 integers.

Flaws: 0, only the low byte of a number is checked; 1, a small value is assumed to have a short
encoding; 2, a 64-bit sum wraps.
"""

from ...rng import Rng
from ..handler import Draw, Kind

_TEMPLATE = """
   // Seven bits a byte, lowest first. The top bit means that more follow.
   uint64_t varint(Reader& in) {
       uint64_t value = 0;
       for (int shift = 0;; shift += 7) {
           require(shift < 64);
           uint64_t byte = in.u8();
           value |= (byte & 0x7f) << shift;
           if (byte < 0x80) return value;
       }
   }

   // Telemetry: each entry starts with a type.
   void parse(Reader& in) {
       Array<uint64_t, $counters> counters;
12     Array<uint8_t, $relay_size> relay;
12     int relayed = 0;
       while (in.left) {
           uint64_t type = varint(in);
           if (type == $assign) {
               uint64_t id = varint(in);
               require(`0:uint8_t(id)~id` < $counters);
               counters[id] = varint(in);
12         } else if (type == $forward) {  // a small value, passed on as it was written
12             Reader raw = in;
12             require(varint(in) < 1 << 14);
12             require(relayed + `1:2~(raw.left - in.left)` <= $relay_size);
12             while (raw.left > in.left) relay[relayed++] = raw.u8();
2          } else if (type == $clear) {  // counter 0 holds the size of the range
2              uint64_t first = varint(in), count = counters[0];
2              require(count >= $fewest && count <= $counters);
2              require(`2:first + count <= $counters~first <= $counters - count`);
2              for (uint64_t i = 0; i < count; i++) counters[first + i] = 0;
           } else {
               return;
           }
       }
   }
"""


def _varint(value: int) -> bytes:
    if value < 0x80:
        return bytes([value])
    return bytes([value & 0x7F | 0x80]) + _varint(value >> 7)


def _draw(rng: Rng) -> Draw:
    assign, forward, clear = rng.sample(range(1, 100), 3)
    relay_size, fewest = rng.between(5, 8), rng.between(2, 5)
    return Draw(
        {},
        {"assign": assign, "forward": forward, "clear": clear}
        | {"counters": rng.between(8, 30), "relay_size": relay_size, "fewest": fewest},
        (
            [assign, _varint(256), 1],
            [forward, b"\x80" * relay_size, 0],
            [assign, 0, fewest, clear, _varint(2**64 - 1)],
        ),
    )


KIND = Kind("varint", "telemetry", _TEMPLATE, _draw)
