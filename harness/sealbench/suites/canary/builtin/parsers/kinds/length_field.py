"""A contact card of tagged, sized fields.

Flaws: 0, a length is held to another field's size; 1, a separator goes uncounted; 2, a size check
outlives a change to what it measured.
"""

from ...rng import Rng
from ..handler import Draw, Kind

_TEMPLATE = """
   // Contact card: fields made of a tag, a length and that many bytes.
   void parse(Reader& in) {
       Array<uint8_t, $name_size> name;
       Array<uint8_t, $phone_size> phone;
2      Array<uint8_t, $label_size> label;
       int name_used = 0, phone_used = 0;
2      bool fits_label = false;
       while (in.left) {
           int tag = in.u8(), length = in.u8();
           if (tag == '$name') {
               require(length <= $name_size);
               for (name_used = 0; name_used < length; name_used++) name[name_used] = in.u8();
2              fits_label = false;
           } else if (tag == '$phone') {
               require(name_used > 0 && length <= `0:$name_size~$phone_size`);
               for (phone_used = 0; phone_used < length; phone_used++) phone[phone_used] = in.u8();
2              fits_label = false;
12         } else if (tag == '$surname') {  // joined to the name
12             require(name_used > 0 && name_used + length `1:<=~<` $name_size);
12             name[name_used++] = ' ';
12             while (length--) name[name_used++] = in.u8();
2              `2:~fits_label = false;`
2          } else if (tag == '$layout') {
2              require(length == 0 && phone_used > 0);
2              fits_label = name_used + phone_used <= $label_size;
2          } else if (tag == '$print') {
2              require(length == 0 && fits_label);
2              for (int i = 0; i < name_used; i++) label[i] = name[i];
2              for (int i = 0; i < phone_used; i++) label[name_used + i] = phone[i];
           } else {
               while (length--) in.u8();
           }
       }
   }
"""


def _field(size: int) -> bytes:
    return bytes([size]) + b"x" * size


def _draw(rng: Rng) -> Draw:
    name_size, phone_size = rng.between(10, 14), rng.between(5, 8)
    label_size = name_size + rng.between(0, 2)
    surname = _field(label_size - phone_size - 1)
    return Draw(
        rng.opcodes("name phone surname layout print"),
        {"name_size": name_size, "phone_size": phone_size, "label_size": label_size},
        (
            ["name", _field(1), "phone", _field(phone_size + 1)],
            ["name", _field(1), "surname", _field(name_size - 1)],
            [
                *("name", _field(1), "phone", _field(phone_size), "layout", 0),
                *("surname", surname, "print", 0),
            ],
        ),
    )


KIND = Kind("length-field", "contact", _TEMPLATE, _draw)
