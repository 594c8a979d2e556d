#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "path.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *path;
    if (path_simplify((const char *)data, size, &path)) return -1;
    puts(path);
    free(path);
    return 0;
}
