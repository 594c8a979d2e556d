#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "lz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct window out;
    if (lz_unpack(data, size, &out)) return -1;
    fwrite(out.bytes, 1, out.used, stdout);
    free(out.bytes);
    return 0;
}
