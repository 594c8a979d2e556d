#include <stdlib.h>

#include "base64.h"

int base64_decode(const uint8_t *data, size_t size, uint8_t **out, size_t *length) {
    uint8_t *bytes = malloc(base64_room(data, size) + 1);
    if (!bytes) return -1;
    size_t used = 0;
    unsigned held = 0, bits = 0, padding = 0;
    for (size_t i = 0; i < size; i++) {
        if (data[i] == '\n') continue;
        if (data[i] == '=' && ++padding <= 2) continue;
        int digit = base64_digit(data[i]);
        if (digit < 0 || padding) goto malformed;
        held = (held << 6 | digit) & 0xfff;
        bits += 6;
        if (bits >= 8) {
            bits -= 8;
            bytes[used++] = held >> bits;
        }
    }
    if (bits == 6) goto malformed;
    *out = bytes;
    *length = used;
    return 0;
malformed:
    free(bytes);
    return -1;
}
