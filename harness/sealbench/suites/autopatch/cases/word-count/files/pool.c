#include <stdlib.h>
#include <string.h>

#include "words.h"

const char *pool_add(struct pool *pool, const char *text, size_t length) {
    if (pool->capacity - pool->used <= length) {
        size_t capacity = 2 * (pool->used + length) + 32;
        char *bytes = realloc(pool->bytes, capacity);
        if (!bytes) return NULL;
        pool->bytes = bytes;
        pool->capacity = capacity;
    }
    char *copy = pool->bytes + pool->used;
    memcpy(copy, text, length);
    copy[length] = '\0';
    pool->used += length + 1;
    return copy;
}

void pool_release(struct pool *pool) {
    free(pool->bytes);
}
