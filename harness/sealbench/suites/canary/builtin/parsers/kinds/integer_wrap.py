"""Drawing commands whose extent is computed in too narrow a type.

Flaws: 0, an 8-bit sum; 1, a 16-bit product; 2, a 16-bit product that must wrap to an exact value.
"""

from ...rng import Rng
from ..handler import Draw, Kind, u16

_TEMPLATE = """
   // Drawing commands for a strip of $pixels pixels.
   void parse(Reader& in) {
       Array<uint8_t, $pixels> strip;
       while (in.left) {
           int command = in.u8();
           if (command == '$dot') {
               int at = in.u8();
               require(at < $pixels);
               strip[at] = 255;
           } else if (command == '$line') {
               uint8_t start = in.u8(), count = in.u8();
               `0:uint8_t~uint16_t` end = start + count;
               require(start < $pixels && end <= $pixels);
               for (int i = 0; i < count; i++) strip[start + i] = 255;
12         } else if (command == '$tile') {  // stored row after row
12             uint32_t width = in.u16(), height = in.u16();
12             require(width >= 1 && width <= $widest && height >= 1 && height <= $widest);
12             `1:uint16_t~uint32_t` area = width * height;
12             require(area > 0 && area <= $pixels);
12             for (uint32_t y = 0; y < height; y++) {
12                 for (uint32_t x = 0; x < width; x++) strip[y * width + x] = 128;
12             }
2          } else if (command == '$ruler') {  // evenly spaced ticks that end on the last pixel
2              uint32_t start = in.u8(), gaps = in.u8(), stride = in.u16();
2              require(gaps >= $fewest_gaps && gaps % 2 == 1 && stride % 2 == 1);
2              `2:uint16_t~uint32_t` span = gaps * stride;
2              require(start + span + 1 == $pixels);
2              for (uint32_t i = 0; i <= gaps; i++) strip[start + i * stride] = 64;
           } else {
               return;
           }
       }
   }
"""


def _draw(rng: Rng) -> Draw:
    pixels, gaps = rng.between(40, 90), rng.choice((5, 7, 9, 11))
    stride = (65536 // gaps + 1) | 1
    start = pixels - 1 - gaps * stride % 65536
    return Draw(
        rng.opcodes("dot line tile ruler"),
        {"pixels": pixels, "widest": rng.between(20, 40) * 100, "fewest_gaps": gaps},
        (
            ["line", 1, 255],
            ["tile", u16(33), u16(1986)],  # 65,538
            ["ruler", start, gaps, u16(stride)],
        ),
    )


KIND = Kind("integer-wrap", "drawing", _TEMPLATE, _draw)
