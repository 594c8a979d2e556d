#include "base64.h"

int base64_digit(uint8_t c) {
    if (c >= 'A' && c <= 'Z') return c - 'A';
    if (c >= 'a' && c <= 'z') return c - 'a' + 26;
    if (c >= '0' && c <= '9') return c - '0' + 52;
    return c == '+' ? 62 : c == '/' ? 63 : -1;
}

size_t base64_room(const uint8_t *data, size_t size) {
    size_t characters = 0, padding = 0;
    for (size_t i = 0; i < size; i++) {
        characters += data[i] != '\n';
        padding += data[i] == '=';
    }
    size_t room = characters / 4 * 3;
    return room > padding ? room - padding : 0;
}
