#include <stdlib.h>
#include <string.h>

#include "payload.h"

Payload::~Payload() {
    if (bytes_ != inline_) delete[] bytes_;
}

void Payload::move_to(uint8_t *bytes, size_t capacity) {
    if (!bytes) abort();
    memcpy(bytes, bytes_, size_);
    if (bytes_ != inline_) delete[] bytes_;
    bytes_ = bytes;
    capacity_ = capacity;
}

void Payload::add(uint8_t byte) {
    if (size_ == capacity_) move_to(new uint8_t[2 * capacity_], 2 * capacity_);
    bytes_[size_++] = byte;
}

void Payload::fill(uint8_t byte, size_t count) {
    if (count > capacity_ - size_) {
        const size_t capacity = 2 * (size_ + count);
        move_to(static_cast<uint8_t *>(calloc(capacity, 1)), capacity);
    }
    memset(bytes_ + size_, byte, count);
    size_ += count;
}
