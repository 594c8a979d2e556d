"""A tree of records with a limit on nesting.

Flaws: 0, one container checks its own level and not its children's; 1, a container that descends
two levels checks one; 2, a lopsided snippet is measured too short.
"""

from ...rng import Rng
from ..handler import Draw, Kind, Token

_TEMPLATE = """
   // Outline: a tree of records, at most $levels levels deep.
   struct Outline {
       Array<int, $levels> per_level;
2      Reader snippet{};
2      int snippet_height = 0;
2      bool pasting = false;  // a snippet is checked as a whole, before it is pasted

       static int larger(int a, int b) { return a > b ? a : b; }
01     void allow(int level) { require(level < $levels); }
2      void allow(int level) { require(pasting || level < $levels); }

       // Reads one record and returns its height.
       int record(Reader& in, int level) {
           per_level[level]++;
           int type = in.u8(), height = 0;
           if (type == '$group') {
               allow(level + 1);
               for (int n = in.u8(); n > 0; n--) height = larger(height, 1 + record(in, level + 1));
           } else if (type == '$pair') {
               allow(level`0:~ + 1`);
               int first = record(in, level + 1), second = record(in, level + 1);
               height = 1 + (first `2:<~>` second ? first : second);
12         } else if (type == '$table') {  // rows are implied; only cells are stored
12             int rows = in.u8(), cells = rows * in.u8();
12             allow(level + `1:1~2`);
12             while (cells--) height = larger(height, 2 + record(in, level + 2));
2          } else if (type == '$paste') {
2              require(!pasting && snippet.left > 0);
2              allow(level + snippet_height);
2              Reader copy = snippet;
2              pasting = true;
2              height = record(copy, level);
2              pasting = false;
           } else {
               require(type == '$leaf');
           }
           return height;
       }
   };

   void parse(Reader& in) {
       Outline outline;
2      if (in.u8() == '$define') {
2          Reader start = in;
2          outline.snippet_height = outline.record(in, 0);
2          outline.snippet = start;
2      }
       outline.record(in, 0);
   }
"""


def _nested(levels: int) -> list[Token]:
    one_child: list[Token] = ["group", 1]
    return one_child * levels


def _draw(rng: Rng) -> Draw:
    levels = rng.between(4, 6)
    return Draw(
        rng.opcodes("group pair table paste leaf define"),
        {"levels": levels},
        (
            [*_nested(levels - 1), "pair", "leaf", "leaf"],
            [*_nested(levels - 2), "table", 1, 1, "leaf"],
            ["define", "pair", *_nested(1), "leaf", "leaf", *_nested(levels - 2), "paste"],
        ),
    )


KIND = Kind("nested-records", "outline", _TEMPLATE, _draw)
