#include <stdint.h>
#include <stdio.h>

#include "clip.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct clip clip;
    if (clip_measure(data, size, &clip)) return -1;
    printf("%zu frames, %zu ms\n", clip.frames, clip.milliseconds);
    return 0;
}
