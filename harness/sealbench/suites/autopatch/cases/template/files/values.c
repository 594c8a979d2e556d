#include <stdio.h>

#include "template.h"

int page_add_text(struct page *page, const char *text, size_t length) {
    if (page->count == MAX_PIECES) return -1;
    page->pieces[page->count++] = (struct piece){text, length};
    return 0;
}

static int add_number(struct page *page, const char *format) {
    char digits[12];
    int length = snprintf(digits, sizeof digits, format, ++page->counter);
    return page_add_text(page, digits, length);
}

int page_add_value(struct page *page, char name) {
    switch (name) {
    case 'u': return page_add_text(page, "guest", 5);
    case '$': return page_add_text(page, "$", 1);
    case 'n': return add_number(page, "%u");
    case 'x': return add_number(page, "%#x");
    default: return -1;
    }
}
