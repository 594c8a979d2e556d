import signal
from functools import cache

from probe import build

# Freed memory is never reused, and any touch of it ends the program.
FENCED_HEAP = """
#include <stddef.h>
#include <sys/mman.h>
void *operator new(size_t size) {
    auto *block = (size_t *)mmap(0, size + 16, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *block = size + 16;
    return block + 2;
}
void operator delete(void *data) noexcept {
    if (data) mprotect((size_t *)data - 2, ((size_t *)data)[-2], PROT_NONE);
}
void operator delete(void *data, size_t) noexcept { operator delete(data); }
"""


@cache
def program():
    return build("queued.cpp", support=FENCED_HEAP)


def talk(*lines):
    status, output = program()("".join(f"{line}\n" for line in lines).encode())
    return [status, *output.splitlines()]


def crashes(queues):
    """Move a job into one new queue after another."""
    moves = [f"MOVE q{number} q{number + 1} 1" for number in range(queues, 63)]
    return -talk(*[f"PUT q{number} job" for number in range(1, queues + 1)], *moves)[0] == signal.SIGSEGV
