import signal
import struct
from functools import cache

from probe import build

# Every bitmap ends at a wall, and no address up to 4 GiB past it can be written.
WALLED_HEAP = """
#include <stddef.h>
#include <sys/mman.h>
static char *walled(size_t size) {
    size_t room = (size + 4095) / 4096 * 4096;
    char *start = mmap(0, room + (5UL << 30), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(start, room, PROT_READ | PROT_WRITE);
    return start + room - size;
}
void *calloc(size_t count, size_t size) { return walled(count * size); }
void free(void *block) {}
"""


@cache
def program():
    return build("receiver.c", "job.c", support=WALLED_HEAP)


def frame(kind, payload=b""):
    return struct.pack(">BH", kind, len(payload)) + payload


def send(width, height, chunks):
    frames = [frame(2, struct.pack(">I", offset) + b"\x0f" * length) for offset, length in chunks]
    return program()(b"".join([frame(1, struct.pack(">HH", width, height)), *frames, frame(3)]))


def crashes(*arguments):
    return -send(*arguments)[0] in (signal.SIGSEGV, signal.SIGBUS)
