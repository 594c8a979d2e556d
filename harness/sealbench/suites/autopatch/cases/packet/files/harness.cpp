#include <stdint.h>
#include <stdio.h>

#include "payload.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Payload payload;
    if (unescape(data, size, payload)) return -1;
    fwrite(payload.data(), 1, payload.size(), stdout);
    return 0;
}
