#pragma once
#include <stddef.h>
#include <stdint.h>

// Bytes that are held inline while there are few, and on the heap after that.
class Payload {
public:
    Payload() = default;
    Payload(const Payload &) = delete;
    ~Payload();
    void add(uint8_t byte);
    void fill(uint8_t byte, size_t count);
    const uint8_t *data() const { return bytes_; }
    size_t size() const { return size_; }

private:
    void move_to(uint8_t *bytes, size_t capacity);
    uint8_t inline_[16];
    uint8_t *bytes_ = inline_;
    size_t size_ = 0, capacity_ = sizeof inline_;
};

// "#NB" stands for N times the byte B, where N is a byte too. Any other byte stands for itself.
// Returns 0, or -1 if the packet ends inside such a run.
int unescape(const uint8_t *data, size_t size, Payload &payload);
