#pragma once
#include <stddef.h>
#include <stdint.h>

struct entry {
    const uint8_t *name;
    size_t name_length;
    uint32_t size;
    uint16_t mode;
};

/* An entry is a name's length (1 byte), the name, a size (4 bytes), and a byte of flags. If flag
 * 1 is set, a mode follows (2 bytes); otherwise the mode is 0644. Numbers are little-endian, as
 * this machine is, and nothing is padded. Returns 0, or -1 if an entry is cut off. */
int index_list(const uint8_t *data, size_t size, void (*handle)(const struct entry *));

struct cursor {
    const uint8_t *at;
    size_t left;
};

/* Steps over `length` bytes and returns them, or returns NULL if fewer are left. */
const void *cursor_take(struct cursor *cursor, size_t length);
