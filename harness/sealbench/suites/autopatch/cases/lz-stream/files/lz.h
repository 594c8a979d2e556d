#pragma once
#include <stddef.h>
#include <stdint.h>

#define LZ_MAX_OUTPUT 4096

struct window {
    uint8_t *bytes;
    size_t used;
};

/* Each returns 0, or -1 if the output would pass LZ_MAX_OUTPUT or the bytes do not exist. */
int window_literal(struct window *window, const uint8_t *bytes, size_t length);
int window_match(struct window *window, size_t distance, size_t length);

/* A byte N below 0x80 is followed by N + 1 literal bytes. Any other is a match of
 * (N & 0x7f) + 3 bytes, and the next byte D says that it starts D + 1 bytes back. A match may
 * run on into its own output. Returns 0 and bytes for the caller to free, or -1. */
int lz_unpack(const uint8_t *data, size_t size, struct window *out);
