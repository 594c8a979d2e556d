#include "payload.h"

int unescape(const uint8_t *data, size_t size, Payload &payload) {
    for (size_t at = 0; at < size; at++) {
        if (data[at] != '#') {
            payload.add(data[at]);
            continue;
        }
        if (size - at < 3) return -1;
        payload.fill(data[at + 2], data[at + 1]);
        at += 2;
    }
    return 0;
}
