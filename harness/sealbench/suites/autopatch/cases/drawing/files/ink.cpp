#include "shapes.h"

static int ink_of(const Shape &shape) {
    if (shape.kind == Kind::dot) return 1;
    const Box &box = static_cast<const Box &>(shape);
    int ink = box.width * box.height;
    if (shape.kind == Kind::frame) {
        const int border = static_cast<const Frame &>(shape).border;
        ink -= (box.width - 2 * border) * (box.height - 2 * border);
    }
    return ink;
}

int total_ink(const char *data, size_t size, long *ink) {
    *ink = 0;
    for (const char *at = data; at < data + size;) {
        const Shape *shape = read_shape(at, data + size);
        if (!shape) return -1;
        *ink += ink_of(*shape);
        delete shape;
    }
    return 0;
}
