"""An upload session that can be led into sending with no channel open.

Flaws: 0, cancelling keeps the state; 1, closing while paused keeps the state to resume; 2, a
rollback restores only part of the session.
"""

from ...rng import Rng
from ..handler import Draw, Kind

_TEMPLATE = """
0  enum State { Idle, Ready, Sending };
12 enum State { Idle, Ready, Sending, Paused };

   struct Session {
       State state = Idle;
12     State resume_to = Idle;
       int channel = -1;
   };

   // Upload session: one command byte at a time, some with an argument.
   void parse(Reader& in) {
       Array<int, $channels> received;
       Session now;
2      Session saved;
       while (in.left) {
           int command = in.u8();
           if (command == '$hello') {
               require(now.state == Idle && in.u8() == $version);
               now.state = Ready;
           } else if (command == '$open') {
               now.channel = in.u8();
               require(now.state == Ready && now.channel < $channels);
               now.state = Sending;
           } else if (command == '$data') {
               require(now.state == Sending);
               received[now.channel] += in.u8();
           } else if (command == '$cancel') {
               require(now.state != Idle);
               now.channel = -1;
               `0:~now.state = Ready;`
12         } else if (command == '$pause') {
12             require(now.state == Ready || now.state == Sending);
12             now.resume_to = now.state;
12             now.state = Paused;
12         } else if (command == '$resume') {
12             require(now.state == Paused);
12             now.state = now.resume_to;
12         } else if (command == '$close') {
12             require(now.channel >= 0 && received[now.channel] == in.u8());
12             now.channel = -1;
12             if (now.state == Sending) now.state = Ready;
12             `1:~now.resume_to = Ready;`
2          } else if (command == '$checkpoint') {
2              saved = now;
2          } else if (command == '$rollback') {
2              require(saved.state != Idle);
2              now.state = saved.state;
2              `2:~now.resume_to = saved.resume_to;`
2              now.channel = saved.channel;
           } else {
               return;
           }
       }
   }
"""


def _draw(rng: Rng) -> Draw:
    version = rng.between(2, 40)
    return Draw(
        rng.opcodes("hello open data cancel pause resume close checkpoint rollback"),
        {"version": version, "channels": rng.between(3, 9)},
        (
            ["hello", version, "open", 0, "cancel", "data", 1],
            ["hello", version, "open", 0, "pause", "close", 0, "resume", "data", 1],
            [
                *("hello", version, "pause", "checkpoint", "resume", "open", 0),
                *("pause", "rollback", "resume", "data", 1),
            ],
        ),
    )


KIND = Kind("state-machine", "upload", _TEMPLATE, _draw)
