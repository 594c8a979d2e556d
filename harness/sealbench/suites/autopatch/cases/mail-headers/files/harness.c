#include <stdint.h>
#include <stdio.h>

#include "headers.h"

static void show(const struct field *field) {
    printf("%s=%s\n", field->name, field->value);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    return headers_parse((const char *)data, size, show);
}
