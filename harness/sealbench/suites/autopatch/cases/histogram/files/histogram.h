#pragma once
#include <stddef.h>

#define BINS 10

/* Bins of equal width, from `low` up to but not including `high`. */
struct histogram {
    double low, high;
    unsigned bins[BINS], below, above, not_numbers;
};

/* Counts any double: in a bin, as below or above them all, or as a NaN. */
void histogram_add(struct histogram *histogram, double value);

/* Adds numbers as strtod reads them, of under 32 characters each, between commas. Returns 0, or
 * -1 for anything else. */
int histogram_read(const char *data, size_t size, struct histogram *histogram);
