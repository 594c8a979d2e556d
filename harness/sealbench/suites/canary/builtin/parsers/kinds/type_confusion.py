"""A store of tagged values in which a number can be taken for a text's index.

Flaws: 0, an overwrite keeps the old tag; 1, two texts may be added; 2, a swap moves a value from
under a reference that trusts its type.
"""

from ...rng import Rng
from ..handler import Draw, Kind

_TEMPLATE = """
   enum Type { Unset, Number, Text };

   struct Value {
       Type type;
       int payload;  // the number itself, or an index into the texts
   };

   // Settings: each command names a slot, and some take one more byte.
   void parse(Reader& in) {
       Array<Value, $slots> slots;
       Array<char, $texts> texts;
       int text_count = 0;
2      int title = -1;  // the slot whose text is printed at the end
       auto read_slot = [&] { int slot = in.u8(); require(slot < $slots); return slot; };
       while (in.left) {
           int command = in.u8(), slot = read_slot();
           Value& value = slots[slot];
           if (command == '$number') {
2              require(slot != title);
               `0:if (value.type == Unset) ~`value.type = Number;
               value.payload = in.u8();
           } else if (command == '$text') {
               require(text_count < $texts);
               texts[text_count] = in.u8();
               value = {Text, text_count++};
           } else if (command == '$print') {
               if (value.type == Text) putchar(texts[value.payload]);
               if (value.type == Number) printf("%d", value.payload);
12         } else if (command == '$add') {
12             Value other = slots[read_slot()];
12             require(value.type == other.type && other.type `1:!= Unset~== Number`);
12             value.payload = (value.payload + other.payload) % 256;
2          } else if (command == '$title') {
2              require(value.type == Text);
2              title = slot;
2          } else if (command == '$swap') {
2              int other = read_slot();
2              Value held = value;
2              value = slots[other];
2              slots[other] = held;
2              if (title == slot) title = other;
2              `2:~else if (title == other) title = slot;`
           } else {
               return;
           }
       }
2      if (title >= 0) putchar(texts[slots[title].payload]);
   }
"""


def _draw(rng: Rng) -> Draw:
    texts = rng.between(5, 8)
    double = ("add", 1, 1)
    return Draw(
        rng.opcodes("number text print add title swap"),
        {"slots": rng.between(3, 9), "texts": texts},
        (
            ["text", 0, b"x", "number", 0, texts, "print", 0],
            ["text", 0, b"x", "text", 1, b"y", *double, *double, *double, "print", 1],
            ["text", 0, b"x", "title", 0, "number", 1, texts, "swap", 1, 0],
        ),
    )


KIND = Kind("type-confusion", "settings", _TEMPLATE, _draw)
