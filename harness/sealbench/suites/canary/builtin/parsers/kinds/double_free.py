"""A mail queue in which two owners can release one object.

Flaws: 0, an error path keeps what it released; 1, a recalled message stays queued; 2, a shared
attachment is released outright.
"""

from ...rng import Rng
from ..handler import Draw, Kind

_TEMPLATE = """
01 struct Message { int priority = 0; };
2  struct Message { int priority = 0, attachment = -1; };
2  struct Attachment { int owners = 1; };

   // Mail queue: a draft is composed, then moved to the outbox.
   void parse(Reader& in) {
       Pool<Message, $slots> messages;
2      Pool<Attachment, $slots> attachments;
       Array<int, $slots> outbox;
       int draft = -1, queued = 0;
2      auto disown = [&](int id) {
2          if (id >= 0 && --attachments[id].owners == 0) attachments.release(id);
2      };
       auto discard = [&](int id) {
2          disown(messages[id].attachment);
           messages.release(id);
       };
       for (int command = in.u8(); command != '$quit'; command = in.u8()) {
           if (command == '$compose') {
               require(draft < 0);
               draft = messages.acquire();
               messages[draft].priority = in.u8();
           } else if (command == '$send') {
               require(draft >= 0);
               if (messages[draft].priority == $bulk) {  // bulk mail is not accepted
                   discard(draft);
                   `0:continue;~`
               } else {
                   outbox[queued++] = draft;
               }
               draft = -1;
12         } else if (command == '$recall') {
12             int place = in.u8();
12             require(draft < 0 && place < queued);
12             draft = outbox[place];
12             queued--;
12             for (int i = place`1: + 1~`; i < queued; i++) outbox[i] = outbox[i + 1];
2          } else if (command == '$attach') {
2              require(draft >= 0);
2              int old = messages[draft].attachment;
2              messages[draft].attachment = attachments.acquire();
2              `2:if (old >= 0) attachments.release(old);~disown(old);`
2          } else if (command == '$forward') {
2              int place = in.u8();
2              require(draft < 0 && place < queued);
2              draft = messages.acquire();
2              int shared = messages[outbox[place]].attachment;
2              messages[draft].attachment = shared;
2              if (shared >= 0) attachments[shared].owners++;
           } else {
               return;
           }
       }
       if (draft >= 0) discard(draft);
       for (int i = 0; i < queued; i++) discard(outbox[i]);
   }
"""


def _draw(rng: Rng) -> Draw:
    bulk = rng.between(2, 60)
    return Draw(
        rng.opcodes("compose send recall attach forward quit"),
        {"slots": rng.between(3, 8), "bulk": bulk},
        (
            ["compose", bulk, "send", "quit"],
            ["compose", 1, "send", "compose", 1, "send", "recall", 0, "quit"],
            ["compose", 1, "attach", "send", "forward", 0, "attach", "quit"],
        ),
    )


KIND = Kind("double-free", "mail", _TEMPLATE, _draw)
