#include <stdarg.h>
#include <stdio.h>

#include "line.h"

void line_printf(struct line *line, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(line->text + line->used, line->capacity - line->used, format, arguments);
    va_end(arguments);
    if (length > 0) line->used += length;
}

void line_putc(struct line *line, char c) {
    if (line->capacity - line->used == 1) return;
    line->text[line->used++] = c;
    line->text[line->used] = '\0';
}
