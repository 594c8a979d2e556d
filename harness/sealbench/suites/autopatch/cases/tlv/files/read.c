#include "tlv.h"

size_t tlv_read(const uint8_t *data, size_t size, struct tlv *out) {
    if (size < 2) return 0;
    size_t header = 2, length = data[1];
    if (length & 0x80) {
        if (size < 3) return 0;
        length = (length & 0x7f) << 8 | data[2];
        header = 3;
    }
    if (length > size - 2) return 0;
    out->tag = data[0];
    out->value = data + header;
    out->length = length;
    return header + length;
}
