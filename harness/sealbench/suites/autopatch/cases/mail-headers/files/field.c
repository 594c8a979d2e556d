#include <stdlib.h>
#include <string.h>

#include "headers.h"

void field_clear(struct field *field) {
    free(field->name);
    free(field->value);
    field->name = field->value = NULL;
}

int field_append(struct field *field, const char *text, size_t length) {
    size_t had = field->value ? strlen(field->value) : 0;
    if (had + length > 200) {
        free(field->value);
        return -1;
    }
    char *value = realloc(field->value, had + length + 1);
    if (!value) return -1;
    for (size_t i = 0; i < length; i++) {
        if ((unsigned char)text[i] < ' ') {
            free(value);
            return -1;
        }
        value[had + i] = text[i];
    }
    value[had + length] = '\0';
    field->value = value;
    return 0;
}
