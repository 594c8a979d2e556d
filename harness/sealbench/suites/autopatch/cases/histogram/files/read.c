#include <stdlib.h>
#include <string.h>

#include "histogram.h"

static int read_number(const char *text, size_t length, double *value) {
    char copy[32], *end;
    if (!length || length >= sizeof copy) return -1;
    memcpy(copy, text, length);
    copy[length] = '\0';
    *value = strtod(copy, &end);
    return end == copy + length ? 0 : -1;
}

int histogram_read(const char *data, size_t size, struct histogram *histogram) {
    for (size_t at = 0, length; at < size; at += length + 1) {
        const char *comma = memchr(data + at, ',', size - at);
        length = comma ? (size_t)(comma - data) - at : size - at;
        double value;
        if (read_number(data + at, length, &value)) return -1;
        histogram_add(histogram, value);
    }
    return 0;
}
