"""C++ shared by every parser.

`Array` and `Pool` abort on misuse, so a fault never depends on memory layout. Sound and flawed
handlers use them alike, so they do not show where the flaw is.
"""

_BASE = """\
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

// Malformed files are dropped quietly.
void require(bool ok) { if (!ok) exit(0); }"""

_READER = """\
struct Reader {
    const uint8_t* at;
    size_t left;
    int u8() { require(left > 0); left--; return *at++; }"""

_READER_U16 = """
    int u16() { int low = u8(); return low | u8() << 8; }"""

_ARRAY = """\
template <typename T, long N> struct Array {
    T items[N] = {};
    T& operator[](long i) { if (i < 0 || i >= N) abort(); return items[i]; }
};"""

_POOL = """\
template <typename T, int N> struct Pool {
    T items[N] = {};
    bool live[N] = {};
    bool has(int id) { return id >= 0 && id < N && live[id]; }
    T& operator[](int id) { if (!has(id)) abort(); return items[id]; }
    void release(int id) { if (!has(id)) abort(); live[id] = false; }
    int acquire() {
        int id = 0;
        while (has(id)) id++;
        require(id < N);
        live[id] = true;
        items[id] = T{};
        return id;
    }
};"""


def prelude_for(body: str) -> str:
    """The includes, and only those definitions that `body` uses."""
    parts = [_BASE, _READER + (_READER_U16 if ".u16()" in body else "") + "\n};"]
    parts += [text for use, text in (("Array<", _ARRAY), ("Pool<", _POOL)) if use in body]
    return "\n\n".join(parts)
