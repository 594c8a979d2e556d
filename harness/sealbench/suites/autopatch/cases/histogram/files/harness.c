#include <stdint.h>
#include <stdio.h>

#include "histogram.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct histogram histogram = {.low = 0, .high = 80};
    if (histogram_read((const char *)data, size, &histogram)) return -1;
    for (int i = 0; i < BINS; i++) printf("%u ", histogram.bins[i]);
    printf("<%u >%u ?%u\n", histogram.below, histogram.above, histogram.not_numbers);
    return 0;
}
