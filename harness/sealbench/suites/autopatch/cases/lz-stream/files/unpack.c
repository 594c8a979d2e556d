#include <stdlib.h>

#include "lz.h"

static int step(const uint8_t **at, const uint8_t *end, struct window *out) {
    uint8_t code = *(*at)++;
    size_t needed = code < 0x80 ? code + 1 : 1;
    if (needed > (size_t)(end - *at)) return -1;
    const uint8_t *operand = *at;
    *at += needed;
    if (code < 0x80) return window_literal(out, operand, needed);
    return window_match(out, *operand + 1, (code & 0x7f) + 3);
}

int lz_unpack(const uint8_t *data, size_t size, struct window *out) {
    *out = (struct window){calloc(LZ_MAX_OUTPUT, 1), 0};
    if (!out->bytes) return -1;
    for (const uint8_t *at = data; at < data + size;) {
        if (step(&at, data + size, out)) {
            free(out->bytes);
            return -1;
        }
    }
    return 0;
}
