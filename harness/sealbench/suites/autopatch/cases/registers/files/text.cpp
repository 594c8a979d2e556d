#include <string.h>

#include "text.h"

Text::Text(const Text &other) : chars_(new char[other.size_]), size_(other.size_) {
    if (size_) memcpy(chars_, other.chars_, size_);
}

Text &Text::operator=(const Text &other) {
    delete[] chars_;
    size_ = other.size_;
    if (!size_) return *this;
    chars_ = new char[size_];
    memmove(chars_, other.chars_, size_);
    return *this;
}

Text::~Text() {
    clear();
}

void Text::append(char c) {
    char *chars = new char[size_ + 1];
    if (size_) memcpy(chars, chars_, size_);
    chars[size_++] = c;
    delete[] chars_;
    chars_ = chars;
}

void Text::clear() {
    delete[] chars_;
    chars_ = nullptr;
    size_ = 0;
}
