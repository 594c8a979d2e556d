#include <stdlib.h>
#include <string.h>

#include "path.h"

static void add_part(struct builder *builder, const char *part, size_t length) {
    if (length == 2 && part[0] == '.' && part[1] == '.')
        builder_pop(builder);
    else if (length > 1 || (length == 1 && part[0] != '.'))
        builder_push(builder, part, length);
}

int path_simplify(const char *data, size_t size, char **out) {
    if (!size || data[0] != '/') return -1;
    /* "/.." is the root. */
    while (size >= 4 && !memcmp(data, "/../", 4)) data += 3, size -= 3;
    char *text = malloc(size + 1);
    if (!text) return -1;
    struct builder builder = {text, text};
    for (size_t at = 1, length; at < size; at += length + 1) {
        const char *slash = memchr(data + at, '/', size - at);
        length = slash ? (size_t)(slash - data) - at : size - at;
        add_part(&builder, data + at, length);
    }
    if (builder.end == builder.start) *builder.end++ = '/';
    *builder.end = '\0';
    *out = text;
    return 0;
}
