#pragma once
#include <stddef.h>

struct Listener {
    char name;
    char drops;  // the name of a listener that it removes whenever it is called
    Listener *next;
};

class Bus {
public:
    Bus() = default;
    Bus(const Bus &) = delete;
    ~Bus();
    void add(char name, char drops);
    // Removes the oldest listener of that name, if there is one. Safe at any time.
    void remove(char name);
    // Calls the listeners, oldest first. One that is removed before its turn is not called.
    void emit(void (*called)(char name));

private:
    Listener *first_ = nullptr;
};

// "+ND" adds the listener N, which drops D. "-N" removes N, and "!" emits. Returns 0, or -1 for
// anything else.
int play(const char *data, size_t size, void (*called)(char name));
