#include <stdint.h>
#include <stdio.h>

#include "index.h"

static void show(const struct entry *entry) {
    fwrite(entry->name, 1, entry->name_length, stdout);
    printf(" %u %o\n", entry->size, entry->mode);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    return index_list(data, size, show);
}
