#include "shapes.h"

Dot::Dot() : Shape(Kind::dot) {}

Box::Box(int width, int height, Kind kind) : Shape(kind), width(width), height(height) {}

Frame::Frame(int width, int height, int border) : Box(width, height, Kind::frame), border(border) {}

Shape *read_shape(const char *&at, const char *end) {
    const char letter = *at++;
    if (letter == '.') return new Dot;
    if (letter != 'b' && letter != 'f') return nullptr;
    const Kind kind = letter == 'b' ? Kind::box : Kind::frame;
    int n[3] = {};
    for (int i = 0; i < (kind == Kind::box ? 2 : 3); i++) {
        if (at == end || *at < '0' || *at > '9') return nullptr;
        n[i] = *at++ - '0';
    }
    const bool has_hole = kind == Kind::frame && 2 * n[2] < n[0] && 2 * n[2] < n[1];
    if (has_hole) return new Frame(n[0], n[1], n[2]);
    return new Box(n[0], n[1], kind);
}
