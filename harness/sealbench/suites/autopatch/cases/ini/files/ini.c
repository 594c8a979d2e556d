#include <string.h>

#include "ini.h"

static void join(char *name, struct span section, struct span key) {
    if (section.length) {
        memcpy(name, section.start, section.length);
        name += section.length;
        *name++ = '.';
    }
    memcpy(name, key.start, key.length);
    name[key.length] = '\0';
}

static int setting(struct span section, struct span line, ini_handler *handle) {
    char name[INI_NAME_MAX + 1];
    if (!memchr(line.start, '=', line.length)) return -1;
    struct span key = span_trimmed(span_take(&line, '='));
    if (!key.length || key.length > INI_NAME_MAX) return -1;
    join(name, section, key);
    line = span_trimmed(line);
    handle(name, line.start, line.length);
    return 0;
}

int ini_parse(const char *data, size_t size, ini_handler *handle) {
    struct span rest = {data, size}, section = {data, 0};
    while (rest.length) {
        struct span line = span_trimmed(span_take(&rest, '\n'));
        if (!line.length || line.start[0] == ';') continue;
        if (line.start[0] == '[' && line.start[line.length - 1] == ']') {
            section = (struct span){line.start + 1, line.length - 2};
            if (section.length > INI_NAME_MAX) return -1;
        } else if (setting(section, line, handle)) {
            return -1;
        }
    }
    return 0;
}
