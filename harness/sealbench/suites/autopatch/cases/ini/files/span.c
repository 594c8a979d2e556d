#include <string.h>

#include "ini.h"

struct span span_trimmed(struct span text) {
    while (text.length && text.start[0] == ' ') text.start++, text.length--;
    while (text.length && text.start[text.length - 1] == ' ') text.length--;
    return text;
}

struct span span_take(struct span *text, char separator) {
    const char *end = memchr(text->start, separator, text->length);
    struct span part = {text->start, end ? (size_t)(end - text->start) : text->length};
    size_t taken = part.length + (end != NULL);
    text->start += taken;
    text->length -= taken;
    return part;
}
