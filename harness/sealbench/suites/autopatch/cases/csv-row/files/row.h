#pragma once
#include <stddef.h>

#define ROW_MAX_CELLS 16

struct row {
    char *cells[ROW_MAX_CELLS];
    size_t count;
};

/* Splits at commas. A cell loses its outer spaces, and then one pair of double quotes around it.
 * Returns 0, or -1 for over ROW_MAX_CELLS cells. Call row_free in either case. */
int row_split(const char *data, size_t size, struct row *row);
void row_free(struct row *row);

/* A tidied copy of a cell, which the caller frees. NULL when out of memory. */
char *cell_copy(const char *text, size_t length);
