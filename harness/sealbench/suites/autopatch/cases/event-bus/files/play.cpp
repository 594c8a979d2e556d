#include "bus.h"

int play(const char *data, size_t size, void (*called)(char name)) {
    Bus bus;
    for (size_t at = 0; at < size; at++) {
        if (data[at] == '!') {
            bus.emit(called);
        } else if (data[at] == '+' && size - at >= 3) {
            bus.add(data[at + 1], data[at + 2]);
            at += 2;
        } else if (data[at] == '-' && size - at >= 2) {
            bus.remove(data[++at]);
        } else {
            return -1;
        }
    }
    return 0;
}
