#include <stdint.h>
#include <stdio.h>

#include "line.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char text[48];
    struct line line = {text, sizeof text, 0};
    if (log_describe(data, size, &line)) return -1;
    puts(text);
    return 0;
}
