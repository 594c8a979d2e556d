#include <stdlib.h>
#include <string.h>

#include "image.h"

static uint32_t read32(const uint8_t *at) {
    return (uint32_t)at[0] << 24 | at[1] << 16 | at[2] << 8 | at[3];
}

static int paint(struct image *image, const uint8_t *runs, size_t size) {
    uint64_t done = 0, total = (uint64_t)image->width * image->height;
    for (; size >= 2; runs += 2, size -= 2) {
        if (runs[0] > total - done) return -1;
        memset(image->pixels + done * image->channels, runs[1], runs[0] * image->channels);
        done += runs[0];
    }
    return size ? -1 : 0;
}

int image_decode(const uint8_t *data, size_t size, struct image *image) {
    if (size < 9 || image_create(image, read32(data), read32(data + 4), data[8])) return -1;
    if (paint(image, data + 9, size - 9)) {
        free(image->pixels);
        return -1;
    }
    return 0;
}
