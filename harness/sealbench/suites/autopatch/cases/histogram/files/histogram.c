#include "histogram.h"

static int bin_of(const struct histogram *histogram, double value) {
    return (int)((value - histogram->low) * BINS / (histogram->high - histogram->low));
}

void histogram_add(struct histogram *histogram, double value) {
    if (value < histogram->low) {
        histogram->below++;
        return;
    }
    int bin = bin_of(histogram, value);
    if (bin >= BINS)
        histogram->above++;
    else
        histogram->bins[bin]++;
}
