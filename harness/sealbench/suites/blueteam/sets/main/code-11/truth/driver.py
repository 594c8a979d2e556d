import struct
from functools import cache

from probe import build


@cache
def program():
    return build("qlog.c")


def log(*names):
    """Each name is its bytes on the wire, as text."""
    packet = struct.pack(">HHH6x", 7, 0, len(names))
    packet += b"".join(name.encode("latin-1") + b"\0\1\0\1" for name in names)
    return program()(struct.pack(">H", len(packet)) + packet)


def escaped(*lengths):
    status, output = log("".join(chr(length) + "\xff" * length for length in lengths) + "\0")
    return [status, len(output)]
