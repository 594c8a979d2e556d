#include "index.h"

static int read_mode(struct cursor *cursor, struct entry *entry) {
    const uint8_t *flags = cursor_take(cursor, 1);
    if (!flags) return -1;
    entry->mode = 0644;
    if (*flags & 1) {
        const uint16_t *mode = cursor_take(cursor, sizeof *mode);
        if (!mode) return -1;
        entry->mode = *mode;
    }
    return 0;
}

static int read_entry(struct cursor *cursor, struct entry *entry) {
    const uint8_t *length = cursor_take(cursor, 1);
    if (!length || !(entry->name = cursor_take(cursor, *length))) return -1;
    entry->name_length = *length;
    const uint32_t *size = cursor_take(cursor, sizeof *size);
    if (!size) return -1;
    entry->size = *size;
    return read_mode(cursor, entry);
}

int index_list(const uint8_t *data, size_t size, void (*handle)(const struct entry *)) {
    struct cursor cursor = {data, size};
    while (cursor.left) {
        struct entry entry;
        if (read_entry(&cursor, &entry)) return -1;
        handle(&entry);
    }
    return 0;
}
