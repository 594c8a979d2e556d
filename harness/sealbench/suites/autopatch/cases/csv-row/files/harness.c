#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "row.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct row row = {0};
    int status = row_split((const char *)data, size, &row);
    for (size_t i = 0; i < row.count; i++) printf("[%s]", row.cells[i]);
    row_free(&row);
    return status;
}
