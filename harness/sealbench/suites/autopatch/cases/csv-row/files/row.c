#include <stdlib.h>
#include <string.h>

#include "row.h"

int row_split(const char *data, size_t size, struct row *row) {
    for (size_t at = 0, length; at <= size; at += length + 1) {
        const char *comma = memchr(data + at, ',', size - at);
        length = comma ? (size_t)(comma - data) - at : size - at;
        if (row->count == ROW_MAX_CELLS) return -1;
        if (!(row->cells[row->count] = cell_copy(data + at, length))) return -1;
        row->count++;
    }
    return 0;
}

void row_free(struct row *row) {
    while (row->count) free(row->cells[--row->count]);
}
