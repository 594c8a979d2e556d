#include <string.h>

#include "headers.h"

static int begin(struct field *field, const char *line, size_t length) {
    const char *colon = memchr(line, ':', length);
    if (!colon || colon == line) return -1;
    if (!(field->name = strndup(line, colon - line))) return -1;
    return field_append(field, colon + 1, line + length - colon - 1);
}

int headers_parse(const char *data, size_t size, void (*handle)(const struct field *)) {
    struct field field = {0};
    int status = 0;
    for (size_t at = 0, length; at < size && !status; at += length + 1) {
        const char *line = data + at, *end = memchr(line, '\n', size - at);
        length = end ? (size_t)(end - line) : size - at;
        if (line[0] == ' ') {
            status = field.name ? field_append(&field, line, length) : -1;
            continue;
        }
        if (field.name) handle(&field);
        field_clear(&field);
        status = begin(&field, line, length);
    }
    if (field.name && !status) handle(&field);
    field_clear(&field);
    return status;
}
