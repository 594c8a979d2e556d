#pragma once
#include <stddef.h>

/* Holds strings of any number and length. */
struct pool {
    char *bytes;
    size_t used, capacity;
};

/* Stores a terminated copy. Returns NULL when out of memory. */
const char *pool_add(struct pool *pool, const char *text, size_t length);
void pool_release(struct pool *pool);

#define MAX_WORDS 32

typedef void word_handler(const char *word, unsigned count);

/* Reports each distinct run of the letters a to z, in order of first appearance. Returns 0, or
 * -1 if there are over MAX_WORDS of them. */
int count_words(const char *data, size_t size, word_handler *handle);
