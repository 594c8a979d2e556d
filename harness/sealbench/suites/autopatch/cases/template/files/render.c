#include <string.h>

#include "template.h"

static void write_page(const struct page *page, void (*put)(char c)) {
    for (size_t i = 0; i < page->count; i++)
        for (size_t k = 0; k < page->pieces[i].length; k++) put(page->pieces[i].text[k]);
}

int template_render(const char *data, size_t size, void (*put)(char c)) {
    struct page page = {0};
    for (size_t at = 0, length; at < size; at += length) {
        if (data[at] == '$') {
            length = 2;
            if (size - at < 2 || page_add_value(&page, data[at + 1])) return -1;
        } else {
            const char *next = memchr(data + at, '$', size - at);
            length = next ? (size_t)(next - data) - at : size - at;
            if (page_add_text(&page, data + at, length)) return -1;
        }
    }
    write_page(&page, put);
    return 0;
}
