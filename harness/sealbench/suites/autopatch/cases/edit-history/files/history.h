#pragma once
#include <stddef.h>

struct Snapshot {
    long value;
    unsigned edits;
};

// A growing array. As with std::vector, push() may be given one of its own elements.
class History {
public:
    History() = default;
    History(const History &) = delete;
    ~History();
    void push(const Snapshot &snapshot);
    void pop() { size_--; }
    Snapshot &at(size_t index) { return items_[index]; }
    Snapshot &last() { return items_[size_ - 1]; }
    size_t size() const { return size_; }

private:
    void grow();
    Snapshot *items_ = nullptr;
    size_t size_ = 0, capacity_ = 0;
};

// '+' and '-' change the counter. 's' saves a snapshot, and 'u' goes back to the last one. A digit
// starts a new snapshot from the one of that index. Returns 0, or -1 if a step is impossible.
int replay(const char *data, size_t size, Snapshot *result);
