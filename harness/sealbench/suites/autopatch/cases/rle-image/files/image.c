#include <stdlib.h>

#include "image.h"

int image_create(struct image *image, uint32_t width, uint32_t height, uint32_t channels) {
    if (!width || !height || channels < 1 || channels > 4) return -1;
    size_t bytes = width * height * channels;
    if (bytes > IMAGE_MAX_BYTES) return -1;
    *image = (struct image){width, height, channels, calloc(bytes, 1)};
    return image->pixels ? 0 : -1;
}
