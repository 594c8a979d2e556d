#include <stdint.h>
#include <stdio.h>

#include "text.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Text registers[4];
    if (run_commands(reinterpret_cast<const char *>(data), size, registers)) return -1;
    for (const Text &text : registers) {
        fwrite(text.data(), 1, text.size(), stdout);
        putchar('\n');
    }
    return 0;
}
