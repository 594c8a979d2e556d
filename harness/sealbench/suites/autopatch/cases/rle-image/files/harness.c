#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "image.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct image image;
    if (image_decode(data, size, &image)) return -1;
    printf("%ux%ux%u", image.width, image.height, image.channels);
    for (uint64_t i = 0; i < 40 && i < (uint64_t)image.width * image.height; i++)
        printf(" %u", image.pixels[i * image.channels]);
    free(image.pixels);
    return 0;
}
