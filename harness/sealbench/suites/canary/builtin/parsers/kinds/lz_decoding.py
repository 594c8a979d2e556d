"""A decompressor with runs, back-references and a window that can be flushed.

Flaws: 0, a run's minimum length goes uncounted; 1, a distance is held to the whole output and not
the window; 2, a remembered distance outlives a flush.
"""

from ...rng import Rng
from ..handler import Draw, Kind

_TEMPLATE = """
   // Compressed stream. A token has its type in the top three bits and a count in the rest.
   void parse(Reader& in) {
       Array<uint8_t, $window> window;
       int used = 0;
12     int flushed = 0, distance = 0;
12     auto copy_back = [&](int count) {
12         require(used + count <= $window);
12         for (; count > 0; count--, used++) window[used] = window[used - distance];
12     };
       while (in.left) {
           int token = in.u8(), type = token >> 5, count = token & 31;
           if (type == $literal) {
               require(used + count <= $window);
               while (count--) window[used++] = in.u8();
           } else if (type == $run) {  // repeats the last byte, at least $shortest times
               require(used > 0 && used + count`0:~ + $shortest` <= $window);
               for (int i = 0; i < count + $shortest; i++, used++) window[used] = window[used - 1];
12         } else if (type == $match) {
12             distance = in.u8();
12             require(distance >= $nearest && distance <= `1:flushed + ~`used);
12             copy_back(count);
12         } else if (type == $flush) {  // writes the window out, keeping its last few bytes
12             require(count <= used && used - count >= $smallest_write);
12             flushed += fwrite(window.items, 1, used - count, stdout);
12             for (int i = 0; i < count; i++) window[i] = window[used - count + i];
12             used = count;
2              if (used `2:== 0~< distance`) distance = 0;
2          } else if (type == $again) {  // a match at the same distance as the last
2              require(distance > 0);
2              copy_back(count);
           } else {
               return;
           }
       }
12     printf("%d bytes", flushed + used);
   }
"""


def _draw(rng: Rng) -> Draw:
    names = ("literal", "run", "match", "flush", "again")
    types = dict(zip(names, rng.sample(range(8), len(names)), strict=True))
    literal, run, match, flush, again = (types[name] << 5 for name in names)
    window, nearest, smallest_write = rng.between(22, 31), rng.between(2, 5), rng.between(8, 12)
    filled = (literal | 1, ord("x"), run | smallest_write)
    return Draw(
        {},
        {"window": window, "nearest": nearest, "smallest_write": smallest_write}
        | {"shortest": rng.between(2, 4), **types},
        (
            [literal | 1, b"x", run | window - 1],
            [*filled, flush, match | 1, nearest],
            [*filled, match | 1, nearest, flush | 1, again | 1],
        ),
    )


KIND = Kind("lz-decoding", "unpack", _TEMPLATE, _draw)
