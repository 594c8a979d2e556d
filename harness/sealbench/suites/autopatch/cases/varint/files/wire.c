#include "wire.h"

static uint64_t unzigzag(uint64_t value) {
    return (value >> 1) ^ (0 - (value & 1));
}

int wire_parse(const uint8_t *data, size_t size, void (*handle)(uint64_t field, uint64_t bits)) {
    struct reader reader = {data, data + size};
    while (reader.at < reader.end) {
        uint64_t key, value;
        if (read_varint(&reader, &key) || read_varint(&reader, &value)) return -1;
        handle(key >> 1, key & 1 ? unzigzag(value) : value);
    }
    return 0;
}
