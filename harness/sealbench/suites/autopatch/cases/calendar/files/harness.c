#include <stdint.h>
#include <stdio.h>

#include "date.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct date date;
    if (date_parse((const char *)data, size, &date)) return -1;
    printf("%d-%d-%d, day %d\n", date.year, date.month, date.day, day_of_year(&date));
    return 0;
}
