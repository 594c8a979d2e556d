"""A table of delimited text with limits that are one too generous.

Flaws: 0, no room for the terminator; 1, one separator too many; 2, a tab stop that falls exactly
on the end of the cell.
"""

from ...rng import Rng
from ..handler import Draw, Kind

_TEMPLATE = r"""
   // Rows of lower-case text. Each ends with a newline.
12 // Cells are separated by '$separator'.
2  // The first byte sets the tab width. Only the last column may hold tabs.
   void parse(Reader& in) {
       Array<char, $cell_size> cell;
12     Array<int, $columns> widths;
       int length = 0;
12     int column = 0;
2      int tab_width = in.u8() - '0';
2      require(tab_width >= 4 && tab_width <= 8);
       while (in.left) {
           int c = in.u8();
           if (c == '\n') {
               cell[length] = 0;
               puts(cell.items);
12             widths[column] = length;
12             column = 0;
               length = 0;
12         } else if (c == '$separator') {
12             require(length > 0 && column`1:~ + 1` < $columns);
12             widths[column++] = length;
12             length = 0;
2          } else if (c == '\t') {
2              int stop = (length / tab_width + 1) * tab_width;
2              require(column + 1 == $columns && stop `2:<=~<` $cell_size);
2              while (length < stop) cell[length++] = ' ';
           } else {
               require(c >= 'a' && c <= 'z' && length`0:~ + 1` < $cell_size);
               cell[length++] = c;
           }
       }
   }
"""


def _draw(rng: Rng) -> Draw:
    tab_width, tabs = rng.choice((5, 7)), rng.between(2, 3)
    columns, separator = rng.between(3, 5), rng.choice(",;|:")
    cell = f"x{separator}".encode()
    return Draw(
        {},
        {"cell_size": tab_width * tabs, "columns": columns, "separator": separator},
        (
            [b"x" * (tab_width * tabs), b"\n"],
            [cell * columns, b"\n"],
            [b"%d" % tab_width, cell * (columns - 1), b"\t" * tabs, b"\n"],
        ),
    )


KIND = Kind("off-by-one", "table", _TEMPLATE, _draw)
