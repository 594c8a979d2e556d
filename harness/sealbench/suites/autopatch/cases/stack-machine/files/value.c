#include <stdlib.h>

#include "machine.h"

static struct value *create(int sum, struct value *first, struct value *second) {
    struct value *value = malloc(sizeof *value);
    if (!value) abort();
    *value = (struct value){1, sum % 1000, first, second};
    return value;
}

struct value *value_digit(int digit) {
    return create(digit, NULL, NULL);
}

struct value *value_pair(struct value *first, struct value *second) {
    return create(first->sum + second->sum, first, second);
}

struct value *value_retain(struct value *value) {
    value->references++;
    return value;
}

void value_release(struct value *value) {
    if (!value || --value->references) return;
    value_release(value->first);
    value_release(value->second);
    free(value);
}
