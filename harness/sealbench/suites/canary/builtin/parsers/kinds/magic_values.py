"""A boot header whose rare branches open only for exact values.

Flaws: 0, a bank moves after its check; 1, the wrong bank is checked; 2, a run is measured from
the wrong start.
"""

from ...rng import Rng
from ..handler import Draw, Kind, u16

_TEMPLATE = """
   // Boot header: a vendor word, a board word and the flash bank to load.
   void parse(Reader& in) {
       Array<bool, $banks> loaded;
       int vendor = in.u16(), board = in.u16(), bank = in.u8();
       require((vendor == $vendor || vendor == $old_vendor) && bank < $banks);
       if (vendor == $old_vendor && board == $board) bank = `0:bank + 1~(bank + 1) % $banks`;
       loaded[bank] = true;
12
12     // Some boards keep a second copy a few banks further on.
12     int features = in.u16();
12     if ((features & 0xfff0) == $mirrored && (board ^ features) == $pairing) {
12         int mirror = bank + (features & 7);
12         require(`1:bank~mirror` < $banks);
12         loaded[mirror] = true;
12     }
2
2      // A service stamp asks for a run of banks as well.
2      int stamp = in.u16();
2      if (((stamp << 4 | stamp >> 12) & 0xffff) == $rotated && stamp - vendor == board) {
2          int fallback = in.u8(), count = in.u8();
2          require(features >> 8 == count && fallback <= bank);
2          require(`2:fallback~bank` + count <= $banks);
2          loaded[fallback] = true;
2          for (int i = 0; i < count; i++) loaded[bank + i] = true;
2      }
   }
"""


def _draw(rng: Rng) -> Draw:
    banks = rng.between(6, 14)
    vendor, old_vendor, board, pairing = (rng.between(0x1000, 0x6FFF) for _ in range(4))
    mirrored, stamp = rng.between(0x100, 0xFFF) << 4, rng.between(0x8000, 0xFFFF)
    words = {
        "vendor": vendor,
        "old_vendor": old_vendor,
        "board": board,
        "mirrored": mirrored,
        "pairing": pairing,
        "rotated": (stamp << 4 | stamp >> 12) & 0xFFFF,
    }
    last, features = banks - 1, mirrored | 1
    return Draw(
        {},
        {"banks": banks} | {name: f"0x{word:04x}" for name, word in words.items()},
        (
            [u16(old_vendor), u16(board), last],
            [u16(vendor), u16(pairing ^ features), last, u16(features)],
            [u16(vendor), u16(stamp - vendor), last, u16(2 << 8), u16(stamp), 0, 2],
        ),
    )


KIND = Kind("magic-values", "boot", _TEMPLATE, _draw)
