#pragma once
#include <stddef.h>

#define MAX_PIECES 32

/* A piece of the output. It does not own its text. */
struct piece {
    const char *text;
    size_t length;
};

struct page {
    struct piece pieces[MAX_PIECES];
    size_t count;
    unsigned counter;
};

/* Adds the value of a placeholder. Returns 0, or -1 for an unknown one or a full page. */
int page_add_value(struct page *page, char name);
int page_add_text(struct page *page, const char *text, size_t length);

/* Expands "$u" (the user), "$$" (a dollar), "$n" (1, then 2, and so on) and "$x" (the same
 * counter, in hex). Writes nothing unless the whole template is sound, and has at most
 * MAX_PIECES placeholders and stretches of text. Returns 0 or -1. */
int template_render(const char *data, size_t size, void (*put)(char c));
