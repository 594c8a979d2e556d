#include <string.h>

#include "lz.h"

int window_literal(struct window *window, const uint8_t *bytes, size_t length) {
    if (length > LZ_MAX_OUTPUT - window->used) return -1;
    memcpy(window->bytes + window->used, bytes, length);
    window->used += length;
    return 0;
}

int window_match(struct window *window, size_t distance, size_t length) {
    if (distance > window->used || length > LZ_MAX_OUTPUT - window->used) return -1;
    uint8_t *to = window->bytes + window->used;
    memcpy(to, to - distance, length);
    window->used += length;
    return 0;
}
