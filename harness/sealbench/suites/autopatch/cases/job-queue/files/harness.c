#include <stdint.h>
#include <stdio.h>

#include "queue.h"

static void run(char name) {
    putchar(name);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    return queue_play((const char *)data, size, run);
}
