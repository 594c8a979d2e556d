#include "tlv.h"

static unsigned checksum(const struct tlv *record) {
    unsigned sum = 0;
    for (size_t i = 0; i < record->length; i++) sum = (sum * 31 + record->value[i]) & 0xffff;
    return sum;
}

static int walk(const uint8_t *data, size_t size, int depth, tlv_visitor *visit) {
    if (depth > 8) return -1;
    while (size) {
        struct tlv record;
        size_t taken = tlv_read(data, size, &record);
        if (!taken) return -1;
        if (record.tag < 0x80)
            visit(depth, record.tag, record.length, checksum(&record));
        else if (walk(record.value, record.length, depth + 1, visit))
            return -1;
        data += taken;
        size -= taken;
    }
    return 0;
}

int tlv_walk(const uint8_t *data, size_t size, tlv_visitor *visit) {
    return walk(data, size, 0, visit);
}
