#pragma once
#include <stddef.h>

// A string that owns its characters. Copies are independent of each other.
class Text {
public:
    Text() = default;
    Text(const Text &other);
    Text &operator=(const Text &other);
    ~Text();
    void append(char c);
    void clear();
    const char *data() const { return chars_; }
    size_t size() const { return size_; }

private:
    char *chars_ = nullptr;
    size_t size_ = 0;
};

// Runs commands of three bytes on four registers, 0 to 3. "aRC" appends C to R. "cRS" copies S to
// R, and "xRS" exchanges the two; R and S may be the same. Returns 0, or -1 for anything else.
int run_commands(const char *data, size_t size, Text (&registers)[4]);
