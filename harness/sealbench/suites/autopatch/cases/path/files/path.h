#pragma once
#include <stddef.h>

/* Simplifies an absolute path: drops "." and empty parts, and lets ".." cancel the part before
 * it. At the root, ".." does nothing. The result ends in a slash only if it is "/".
 * Returns 0 and a string for the caller to free, or -1 if the path does not begin with '/'. */
int path_simplify(const char *data, size_t size, char **out);

/* The parts so far, each after its slash. The root is empty. */
struct builder {
    char *start, *end;
};

void builder_push(struct builder *builder, const char *part, size_t length);
void builder_pop(struct builder *builder);
