"""A string decoder whose escapes can write more than they reserve.

Flaws: 0, an indent reserves one byte; 1, measuring and encoding disagree on one code point; 2, a
repeat assumes that no character is wider than two bytes.
"""

from ...rng import Rng
from ..handler import Draw, Kind

_TEMPLATE = """
12 int hex_digit(int c) {
12     require((c >= '0' && c <= '9') || (c >= 'a' && c <= 'f'));
12     return c <= '9' ? c - '0' : c - 'a' + 10;
12 }
12
   // A string, ended by '.', in which '$escape' starts an escape.
   void parse(Reader& in) {
       Array<uint8_t, $size> text;
       int used = 0;
2      int last_width = 0;
       auto reserve = [&](int count) { require(used + count <= $size); };
       for (int c = in.u8(); c != '.'; c = in.u8()) {
2          int start = used;
           int escape = c == '$escape' ? in.u8() : 0;
           if (escape == 0) {
               reserve(1);
               text[used++] = c;
           } else if (escape == '$indent') {
               reserve(`0:1~$spaces`);
               for (int i = 0; i < $spaces; i++) text[used++] = ' ';
2              start = used - 1;
12         } else if (escape == '$unicode') {  // four hex digits, stored as UTF-8
12             int code = 0;
12             for (int i = 0; i < 4; i++) code = code * 16 + hex_digit(in.u8());
12             require(code >= 0x80);
12             reserve(code `1:<=~<` 0x800 ? 2 : 3);
12             if (code >> 11) {
12                 text[used++] = 0xe0 | code >> 12;
12                 text[used++] = 0x80 | (code >> 6 & 0x3f);
12             } else {
12                 text[used++] = 0xc0 | code >> 6;
12             }
12             text[used++] = 0x80 | (code & 0x3f);
2          } else if (escape == '$repeat') {  // more copies of the last character
2              int copies = hex_digit(in.u8());
2              require(copies <= $most_copies);
2              reserve(copies * `2:(last_width > 1 ? 2 : 1)~last_width`);
2              for (int i = 0; i < copies * last_width; i++, used++) {
2                  text[used] = text[used - last_width];
2              }
2              continue;
           } else {
               return;
           }
2          last_width = used - start;
       }
       fwrite(text.items, 1, used, stdout);
   }
"""


def _draw(rng: Rng) -> Draw:
    size, copies, escape = rng.between(12, 16), rng.between(2, 3), rng.choice("%&^$")
    mark = escape.encode()
    return Draw(
        rng.opcodes("indent unicode repeat"),
        {"size": size, "escape": escape, "spaces": rng.between(3, 4), "most_copies": copies},
        (
            [b"x" * (size - 1), mark, "indent", b"."],
            [b"x" * (size - 2), mark, "unicode", b"0800."],
            [
                *(b"x" * (size - 3 - 2 * copies), mark, "unicode", b"20ac"),
                *(mark, "repeat", b"%d." % copies),
            ],
        ),
    )


KIND = Kind("escape-decoding", "quoted", _TEMPLATE, _draw)
