"""An archive path that is checked in one pass and resolved in another.

Flaws: 0, only the final level is checked; 1, the check counts "." as a folder; 2, the check does
not know about a second separator.
"""

from ...rng import Rng
from ..handler import Draw, Kind

_TEMPLATE = """
   enum Part { Empty, Here, Parent, Name };

01 Part next_part(Reader& path) {
2  Part next_part(Reader& path, bool legacy) {
       int length = 0, dots = 0;
       while (path.left) {
           int c = path.u8();
01         if (c == '/') break;
2          if (c == '/' || (legacy && c == '$legacy_separator')) break;
12         if (c == '%') c = path.u8() ^ 0x40;  // a quoted character
12         else require(c != '.' || length > 0);  // a leading dot must be quoted
           length++;
           dots += c == '.';
       }
       if (length > dots || length > 2) return Name;
       return length == 2 ? Parent : length == 1 ? Here : Empty;
   }

   // The path of an archive member, which is unpacked $start levels below the root.
   void parse(Reader& in) {
2      bool legacy = in.u8() == $legacy_system;  // the system that made the archive
       int level = $start;
       for (Reader path = in; path.left;) {
01         Part part = next_part(path);
2          Part part = next_part(path, `2:false~legacy`);
           if (part == Parent) level--;
           else if (part `1:!= Empty~== Name`) level++;
           require(`0:~level >= 0 && `level < $levels);
       }
       require(level >= $start);

       Array<int, $levels> visits;
       level = $start;
       while (in.left) {
01         Part part = next_part(in);
2          Part part = next_part(in, legacy);
           if (part == Name) level++;
           if (part == Parent) level--;
           require(level < $levels);
           visits[level]++;
       }
   }
"""


def _draw(rng: Rng) -> Draw:
    start, system, separator = rng.between(2, 3), rng.between(1, 20), rng.choice(":;>")
    climb = start + 1
    return Draw(
        {},
        {"start": start, "levels": rng.between(7, 12)}
        | {"legacy_system": system, "legacy_separator": separator},
        (
            [b"../" * climb, b"x/" * climb],
            [b"%n/", b"%n./" * climb, b"x/" * start],
            [system, f"%n.{separator}".encode() * climb],
        ),
    )


KIND = Kind("path-normalisation", "archive", _TEMPLATE, _draw)
