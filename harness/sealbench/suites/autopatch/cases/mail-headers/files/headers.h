#pragma once
#include <stddef.h>

struct field {
    char *name, *value;
};

/* Frees what the field holds. */
void field_clear(struct field *field);

/* Appends to the value. Returns 0, or -1 if that would hold a control character or grow past
 * 200 characters. */
int field_append(struct field *field, const char *text, size_t length);

/* Calls `handle` for each "Name:value" line. A line that begins with a space continues the value
 * before it. Returns 0, or -1 for malformed input. */
int headers_parse(const char *data, size_t size, void (*handle)(const struct field *));
