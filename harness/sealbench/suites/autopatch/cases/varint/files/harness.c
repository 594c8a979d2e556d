#include <stdint.h>
#include <stdio.h>

#include "wire.h"

static void show(uint64_t field, uint64_t bits) {
    printf("%llu=%llx\n", (unsigned long long)field, (unsigned long long)bits);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    return wire_parse(data, size, show);
}
