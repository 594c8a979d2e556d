from functools import cache

from probe import build

# Each block ends at a closed page, and freed memory is closed and never reused.
FENCED_HEAP = """
#include <stddef.h>
#include <sys/mman.h>
void *operator new(size_t size) {
    size = (size + 15) & ~15ul;
    size_t span = (size + 16 + 4095) & ~4095ul;
    char *start = (char *)mmap(0, span + 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(start + span, 4096, PROT_NONE);
    auto *data = (size_t *)(start + span - size);
    data[-2] = (size_t)start;
    data[-1] = span;
    return data;
}
void operator delete(void *data) noexcept {
    if (data) mprotect((void *)((size_t *)data)[-2], ((size_t *)data)[-1], PROT_NONE);
}
void operator delete(void *data, size_t) noexcept { operator delete(data); }
"""


@cache
def program():
    return build("queued.cpp", support=FENCED_HEAP)


def talk(*lines):
    status, output = program()("".join(f"{line}\n" for line in lines).encode())
    return [status, *output.splitlines()]


def crowded(others, *lines):
    """The status and the last reply, when `others` busy queues exist already."""
    replies = talk(*[f"PUT q{number} job" for number in range(others)], *lines)
    return [replies[0], replies[-1]]


def status(others, *lines):
    return crowded(others, *lines)[0]
