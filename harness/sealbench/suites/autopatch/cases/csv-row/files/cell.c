#include <string.h>

#include "row.h"

static char *trim(char *text) {
    size_t length = strlen(text), lead = strspn(text, " ");
    while (length > lead && text[length - 1] == ' ') text[--length] = '\0';
    return text + lead;
}

static char *unquote(char *text) {
    size_t length = strlen(text);
    if (length < 2 || text[0] != '"' || text[length - 1] != '"') return text;
    text[length - 1] = '\0';
    return text + 1;
}

char *cell_copy(const char *text, size_t length) {
    char *copy = strndup(text, length);
    return copy ? unquote(trim(copy)) : NULL;
}
