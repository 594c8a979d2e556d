#include <stdint.h>
#include <stdio.h>

#include "shapes.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    long ink;
    if (total_ink(reinterpret_cast<const char *>(data), size, &ink)) return -1;
    printf("%ld\n", ink);
    return 0;
}
