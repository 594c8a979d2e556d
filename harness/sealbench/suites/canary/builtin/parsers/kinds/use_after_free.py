"""An editor that can keep hold of a document after closing it.

Flaws: 0, the current document is not forgotten; 1, only one of two references is; 2, a copied view
is not counted.
"""

from ...rng import Rng
from ..handler import Draw, Kind

_TEMPLATE = """
   struct Document {
       int edits = 0;
2      int source = -1;  // set when this is a view of another document
2      int views = 0;
   };

   // Editor macro: one command byte at a time, some with a document id.
   void parse(Reader& in) {
       Pool<Document, $documents> documents;
       int current = -1;
12     int previous = -1;
       while (in.left) {
           int command = in.u8();
           if (command == '$create') {
               current = documents.acquire();
           } else if (command == '$edit') {
               require(current >= 0);
               documents[current].edits++;
2              int source = documents[current].source;
2              if (source >= 0) documents[source].edits++;
           } else if (command == '$close') {
               int id = in.u8();
               require(documents.has(id) && documents[id].edits == 0);
2              require(documents[id].views == 0);
2              int source = documents[id].source;
2              if (documents.has(source)) documents[source].views--;
               documents.release(id);
               `0:~if (current == id) current = -1;`
12             `1:else ~`if (previous == id) previous = -1;
12         } else if (command == '$focus') {
12             previous = current;
12             current = in.u8();
12             require(documents.has(current));
12         } else if (command == '$back') {
12             current = previous;
12             previous = -1;
2          } else if (command == '$view') {
2              int id = in.u8();
2              require(documents.has(id));
2              current = documents.acquire();
2              documents[current].source = id;
2              documents[id].views++;
2          } else if (command == '$duplicate') {
2              require(current >= 0);
2              int source = documents[current].source;
2              current = documents.acquire();
2              documents[current].source = source;
2              `2:~if (source >= 0) documents[source].views++;`
           } else {
               return;
           }
       }
   }
"""


def _draw(rng: Rng) -> Draw:
    return Draw(
        rng.opcodes("create edit close focus back view duplicate"),
        {"documents": rng.between(3, 8)},
        (
            ["create", "close", 0, "edit"],
            ["create", "focus", 0, "close", 0, "back", "edit"],
            ["create", "view", 0, "duplicate", "close", 1, "close", 0, "edit"],
        ),
    )


KIND = Kind("use-after-free", "editor", _TEMPLATE, _draw)
