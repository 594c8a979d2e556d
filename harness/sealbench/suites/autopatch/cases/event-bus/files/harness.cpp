#include <stdint.h>
#include <stdio.h>

#include "bus.h"

static void called(char name) {
    putchar(name);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    return play(reinterpret_cast<const char *>(data), size, called);
}
