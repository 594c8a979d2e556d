#include <stdint.h>
#include <stdio.h>

#include "history.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Snapshot result;
    if (replay(reinterpret_cast<const char *>(data), size, &result)) return -1;
    printf("%ld after %u\n", result.value, result.edits);
    return 0;
}
