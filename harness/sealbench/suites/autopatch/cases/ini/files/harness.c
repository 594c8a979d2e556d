#include <stdint.h>
#include <stdio.h>

#include "ini.h"

static void show(const char *name, const char *value, size_t length) {
    printf("%s: ", name);
    fwrite(value, 1, length, stdout);
    putchar('\n');
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    return ini_parse((const char *)data, size, show);
}
