#include <stdint.h>
#include <stdio.h>

#include "sexp.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct shape shape;
    if (sexp_measure((const char *)data, size, &shape)) return -1;
    printf("%zu %zu %zu\n", shape.atoms, shape.lists, shape.prefixes);
    return 0;
}
