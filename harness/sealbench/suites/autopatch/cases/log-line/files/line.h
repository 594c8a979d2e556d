#pragma once
#include <stddef.h>
#include <stdint.h>

/* Text in a buffer of fixed size. What does not fit is cut off, to the last character that does,
 * and the text is always terminated. */
struct line {
    char *text;
    size_t capacity, used;
};

void line_printf(struct line *line, const char *format, ...);
void line_putc(struct line *line, char c);

/* Writes "N bytes: " and the bytes, with \xNN for each that is not printable. Returns 0, or -1
 * if there are none. A long line is no error. */
int log_describe(const uint8_t *data, size_t size, struct line *line);
