#include "text.h"

static bool is_register(char c) {
    return c >= '0' && c <= '3';
}

static void exchange(Text &a, Text &b) {
    Text held = a;
    a = b;
    b = held;
}

int run_commands(const char *data, size_t size, Text (&registers)[4]) {
    for (; size >= 3 && is_register(data[1]); data += 3, size -= 3) {
        Text &target = registers[data[1] - '0'];
        if (data[0] == 'a')
            target.append(data[2]);
        else if (data[0] == 'c' && is_register(data[2]))
            target = registers[data[2] - '0'];
        else if (data[0] == 'x' && is_register(data[2]))
            exchange(target, registers[data[2] - '0']);
        else
            return -1;
    }
    return size ? -1 : 0;
}
