#pragma once
#include <stddef.h>
#include <stdint.h>

#define IMAGE_MAX_BYTES (1u << 20)

struct image {
    uint32_t width, height, channels;
    uint8_t *pixels;
};

/* Allocates a black image. Returns 0, or -1 if a side is 0, if there are not 1 to 4 channels, or
 * if the pixels would take over IMAGE_MAX_BYTES. A side has no limit of its own. */
int image_create(struct image *image, uint32_t width, uint32_t height, uint32_t channels);

/* Decodes: width and height (4 bytes each, big-endian), channels (1 byte), and then runs. A run
 * is a count of pixels and one byte for all their channels. Runs may end before the image does.
 * Returns 0, or -1 for malformed input. On success the caller frees image->pixels. */
int image_decode(const uint8_t *data, size_t size, struct image *image);
