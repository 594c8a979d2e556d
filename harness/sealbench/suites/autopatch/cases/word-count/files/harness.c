#include <stdint.h>
#include <stdio.h>

#include "words.h"

static void show(const char *word, unsigned count) {
    printf("%s %u\n", word, count);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    return count_words((const char *)data, size, show);
}
