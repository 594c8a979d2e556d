#pragma once
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <string>
#include <string_view>

inline std::string_view next_word(std::string_view& rest) {
    size_t space = rest.find(' ');
    std::string_view word = rest.substr(0, space);
    rest.remove_prefix(space == std::string_view::npos ? rest.size() : space + 1);
    return word;
}

inline size_t next_number(std::string_view& rest) {
    return std::strtoul(std::string(next_word(rest)).c_str(), nullptr, 10);
}

inline bool is_plain(char c) { return c >= ' ' && c != '\\' && c != '"'; }

inline size_t quoted_size(std::string_view text) {
    size_t size = 2;
    for (char c : text) size += is_plain(c) ? 1 : c < ' ' ? 4 : 2;
    return size;
}

// Writes "text" in printable ASCII, and returns its end.
inline char* write_quoted(char* out, std::string_view text) {
    static const char digits[] = "0123456789abcdef";
    *out++ = '"';
    for (unsigned char c : text) {
        if (c < ' ' || c > '~') {
            *out++ = '\\';
            *out++ = 'x';
            *out++ = digits[c >> 4];
            *out++ = digits[c & 15];
            continue;
        }
        if (!is_plain(c)) *out++ = '\\';
        *out++ = c;
    }
    *out++ = '"';
    return out;
}

inline std::string counted(const char* word, size_t count) {
    char line[32];
    std::sprintf(line, "%.8s %zu", word, count);
    return line;
}
