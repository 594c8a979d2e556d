#include "wire.h"

int read_varint(struct reader *reader, uint64_t *value) {
    uint64_t result = 0;
    for (unsigned shift = 0; reader->at < reader->end; shift += 7) {
        uint8_t byte = *reader->at++;
        result |= (byte & 0x7fu) << shift;
        if (!(byte & 0x80)) {
            *value = result;
            return 0;
        }
    }
    return -1;
}
