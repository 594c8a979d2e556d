#include <stdint.h>
#include <stdio.h>

#include "tlv.h"

static void show(int depth, uint8_t tag, size_t length, unsigned checksum) {
    printf("%d %u %zu %u\n", depth, tag, length, checksum);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    return tlv_walk(data, size, show);
}
