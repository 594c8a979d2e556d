#include <stdint.h>
#include <stdio.h>

#include "template.h"

static void put(char c) {
    putchar(c);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    return template_render((const char *)data, size, put);
}
