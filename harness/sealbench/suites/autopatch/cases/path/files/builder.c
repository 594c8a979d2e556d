#include <string.h>

#include "path.h"

void builder_push(struct builder *builder, const char *part, size_t length) {
    *builder->end++ = '/';
    memcpy(builder->end, part, length);
    builder->end += length;
}

void builder_pop(struct builder *builder) {
    do builder->end--;
    while (*builder->end != '/');
}
