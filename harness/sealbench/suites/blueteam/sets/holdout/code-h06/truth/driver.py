import re
import signal
from functools import cache

from probe import build


@cache
def program():
    return build("kiosk.c")


def talk(*lines):
    status, output = program()("".join(f"{line}\n" for line in lines).encode())
    return [status, *output.splitlines()]


def interpreted(name):
    """Whether the program crashed, or padded a field as the name told it to."""
    status, *lines = talk(f"IN 1 {name}", "OUT 0")
    return -status in (signal.SIGSEGV, signal.SIGBUS) or any(re.search("0{20}| {20}", line) for line in lines)
