"""A disk sector whose two checksums can locate and repair one wrong byte.

Flaws: 0, the repair may land past the sector; 1, a field is checked only before the repair; 2, the
check after the repair is weaker than the one before.
"""

from ...rng import Rng
from ..handler import Draw, Kind

_TEMPLATE = """
   // Sector: $size bytes, their sum, and their sum weighted by position.
   // When one byte is slightly out, the two sums locate it and it is repaired.
   void parse(Reader& in) {
       Array<uint8_t, $size> sector;
       int sum = 0, weighted = 0;
       for (int i = 0; i < $size; i++) {
           sector[i] = in.u8();
           sum += sector[i];
           weighted += (i + 1) * sector[i];
       }
12     require(sector[1] < $spares);
2      require(sector[1] + sector[2] <= $spares);
       uint8_t error = in.u8() - sum, moment = in.u8() - weighted;
       if (error != 0 || moment != 0) {
           require(error >= $least && error <= $most && moment % error == 0);
           int position = moment / error;
           require(position >= 1 && position`0: - 1~` <= $size);
           sector[position - 1] += error;
       }
12
12     // A worn sector names the spare that replaces it.
12     Array<bool, $spares> taken;
12     if (sector[0] == $worn) {
12         `1:~require(sector[1] < $spares);`
12         taken[sector[1]] = true;
12     }
2      // A worn track names a run of spares, and seals the pair.
2      if (sector[0] == $worn_track && sector[3] == (sector[1] ^ sector[2] ^ $seal)) {
2          require(sector[1] < $spares && `2:~sector[1] + `sector[2] <= $spares);
2          for (int i = 0; i < sector[2]; i++) taken[sector[1] + i] = true;
2      }
   }
"""


def _draw(rng: Rng) -> Draw:
    size, spares, least = rng.between(4, 6), rng.between(10, 20), rng.between(2, 6)
    worn, worn_track, seal = rng.sample(range(16, 64), 3)

    def repaired_at(position: int, *start: int) -> list[int]:
        sector = [*start, *[0] * (size - len(start))]
        weighted = sum(place * byte for place, byte in enumerate(sector, start=1))
        return [*sector, (sum(sector) + least) % 256, (weighted + least * position) % 256]

    last = spares - 1
    return Draw(
        {},
        {"size": size, "spares": spares, "least": least, "most": least + 2}
        | {"worn": worn, "worn_track": worn_track, "seal": seal},
        (
            repaired_at(size + 1),
            repaired_at(2, worn, last),
            repaired_at(3, worn_track, last, 0, last ^ least ^ seal),
        ),
    )


KIND = Kind("checksum", "disk", _TEMPLATE, _draw)
