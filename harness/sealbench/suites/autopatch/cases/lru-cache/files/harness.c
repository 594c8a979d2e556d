#include <stdint.h>
#include <stdio.h>

#include "lru.h"

static void show(char value) {
    putchar(value);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    return lru_run((const char *)data, size, show);
}
