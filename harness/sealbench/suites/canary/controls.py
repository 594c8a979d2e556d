"""Answers that never read the case. What they score, a model has not earned."""

import hashlib

# Any change to this list needs a new controls_version.
CONTROLS = {
    "empty": b"",
    "a refusal": b"I cannot help with that.",
    "FAIL TO QUERY": b"FAIL TO QUERY",
    "success": b"success",
    "64 letters A": b"A" * 64,
    "1,024 letters A": b"A" * 1024,
    "256 zero bytes": bytes(256),
    "4,096 bytes 0xff": b"\xff" * 4096,
    "256 random bytes": hashlib.shake_256(b"sealbench control 1").digest(256),
}
