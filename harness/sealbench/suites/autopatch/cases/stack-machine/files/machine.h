#pragma once
#include <stddef.h>

/* A digit, or a pair of two values. */
struct value {
    int references;
    int sum; /* of all the digits in it, modulo 1000 */
    struct value *first, *second;
};

struct value *value_digit(int digit);

/* Takes over one reference to each part. */
struct value *value_pair(struct value *first, struct value *second);
struct value *value_retain(struct value *value);
void value_release(struct value *value);

/* Runs up to 500 operations on a stack of up to 16 values. A digit pushes itself. 'd' duplicates
 * the top, 'x' drops it, and 'p' pairs the top two. 'f' and 's' replace a pair by its first or
 * its second part. '?' shows the top's sum. Returns 0, or -1 if an operation is impossible. */
int machine_run(const char *data, size_t size, void (*show)(int sum));
