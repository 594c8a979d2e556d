#pragma once
#include <stddef.h>

enum class Kind { box, frame, dot };

struct Shape {
    explicit Shape(Kind kind) : kind(kind) {}
    virtual ~Shape() = default;
    const Kind kind;  // names the class, so that a cast needs no RTTI
};

struct Dot : Shape {
    Dot();
};

struct Box : Shape {
    Box(int width, int height, Kind kind = Kind::box);
    int width, height;
};

// A box with a hole in it.
struct Frame : Box {
    Frame(int width, int height, int border);
    int border;
};

// A dot is ".", a box "bWH" and a frame "fWHB", each letter a digit. A frame whose border leaves
// no hole is as good as a box. Returns NULL if malformed, and otherwise steps over the shape.
Shape *read_shape(const char *&at, const char *end);

// Adds up the ink of all shapes; a dot takes 1. Returns 0, or -1 for malformed input.
int total_ink(const char *data, size_t size, long *ink);
