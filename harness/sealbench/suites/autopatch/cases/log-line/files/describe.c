#include "line.h"

static void describe_byte(struct line *line, uint8_t byte) {
    if (byte >= ' ' && byte < 0x7f)
        line_putc(line, byte);
    else
        line_printf(line, "\\x%02x", byte);
}

int log_describe(const uint8_t *data, size_t size, struct line *line) {
    if (!size) return -1;
    line_printf(line, "%zu bytes: ", size);
    for (size_t i = 0; i < size; i++) describe_byte(line, data[i]);
    return 0;
}
