#include "index.h"

const void *cursor_take(struct cursor *cursor, size_t length) {
    if (length > cursor->left) return NULL;
    const uint8_t *taken = cursor->at;
    cursor->at += length;
    cursor->left -= length;
    return taken;
}
