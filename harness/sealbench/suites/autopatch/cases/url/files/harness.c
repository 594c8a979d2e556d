#include <stdint.h>
#include <stdio.h>

#include "url.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct url url;
    if (url_parse((const char *)data, size, &url)) return -1;
    printf("%s %s %u %s\n", url.scheme, url.host, url.port, url.path);
    return 0;
}
