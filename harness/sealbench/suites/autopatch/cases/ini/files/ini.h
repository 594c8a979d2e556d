#pragma once
#include <stddef.h>

#define INI_NAME_MAX 47

typedef void ini_handler(const char *name, const char *value, size_t value_length);

/* Calls `handle` for each "key=value" line. Under "[section]" its name is "section.key", and
 * "[]" ends a section. Blank lines and those that begin with ';' are skipped. Returns 0, or -1
 * for any other line, and for a section or a whole name of over INI_NAME_MAX characters. */
int ini_parse(const char *data, size_t size, ini_handler *handle);

struct span {
    const char *start;
    size_t length;
};

struct span span_trimmed(struct span text);

/* Takes the part before `separator` off the front of `text`, and drops the separator. */
struct span span_take(struct span *text, char separator);
