#include <stdint.h>
#include <stdio.h>

#include "calc.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    int32_t result;
    if (calc_evaluate((const char *)data, size, &result)) return -1;
    printf("%d\n", result);
    return 0;
}
