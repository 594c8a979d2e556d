#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "base64.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    uint8_t *bytes;
    size_t length;
    if (base64_decode(data, size, &bytes, &length)) return -1;
    for (size_t i = 0; i < length; i++) printf("%02x", bytes[i]);
    free(bytes);
    return 0;
}
