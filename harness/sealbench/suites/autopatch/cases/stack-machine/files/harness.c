#include <stdint.h>
#include <stdio.h>

#include "machine.h"

static void show(int sum) {
    printf("%d\n", sum);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    return machine_run((const char *)data, size, show);
}
