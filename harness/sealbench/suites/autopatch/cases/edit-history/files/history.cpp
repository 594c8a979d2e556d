#include "history.h"

History::~History() {
    delete[] items_;
}

void History::grow() {
    capacity_ = capacity_ ? 2 * capacity_ : 2;
    Snapshot *items = new Snapshot[capacity_];
    for (size_t i = 0; i < size_; i++) items[i] = items_[i];
    delete[] items_;
    items_ = items;
}

void History::push(const Snapshot &snapshot) {
    if (size_ == capacity_) grow();
    items_[size_++] = snapshot;
}
