"""A mixing desk whose channel numbers can go below zero.

Flaws: 0, a signed byte has only an upper bound; 1, a remainder is negative; 2, the magnitude of
-128 is still -128.
"""

from ...rng import Rng
from ..handler import Draw, Kind

_TEMPLATE = """
   // Control messages for a mixing desk with $channels channels.
   void parse(Reader& in) {
       Array<int, $channels> gain;
2      Array<int, $positions> pan_uses;
       int selected = 0;
       while (in.left) {
           int message = in.u8();
           if (message == '$select') {
               `0:int8_t~uint8_t` channel = in.u8();
               require(channel < $channels);
               selected = channel;
           } else if (message == '$gain') {
               int level = in.u8();
               require(level >= $quietest && level <= $loudest);
               gain[selected] = level;
12         } else if (message == '$jog') {  // moves the selection either way, wrapping round
12             int8_t step = in.u8();
12             require(step >= -$longest_step && step <= $longest_step && gain[selected] != 0);
12             selected = (selected + step`1:~ + $channels`) % $channels;
2          } else if (message == '$pan') {  // the two sides share the channel's gain
2              uint8_t left = in.u8(), right = in.u8();
2              require(gain[selected] != 0 && left + right == 3 * gain[selected]);
2              int8_t balance = left - right;
2              `2:int8_t~uint8_t` distance = balance < 0 ? -balance : balance;
2              require(distance < $positions);
2              pan_uses[distance]++;
           } else {
               return;
           }
       }
   }
"""


def _draw(rng: Rng) -> Draw:
    level = 2 * rng.between(23, 40)
    right = (3 * level - 128) // 2
    return Draw(
        rng.opcodes("select gain jog pan"),
        {"channels": rng.between(8, 24), "positions": rng.between(16, 48)}
        | {"quietest": level - 3, "loudest": level + 3, "longest_step": rng.between(2, 6)},
        (
            ["select", 0xFF, "gain", level],
            ["gain", level, "jog", 0xFF, "gain", level],
            ["gain", level, "pan", right + 128, right],
        ),
    )


KIND = Kind("signed-index", "mixer", _TEMPLATE, _draw)
