#include "sexp.h"

static int expression(struct lexer *lexer, enum token first, int depth, struct shape *shape);

static int list(struct lexer *lexer, int depth, struct shape *shape) {
    if (depth > SEXP_MAX_DEPTH) return -1;
    shape->lists++;
    for (enum token token; (token = lexer_next(lexer)) != CLOSE;)
        if (expression(lexer, token, depth, shape)) return -1;
    return 0;
}

static int quoted(struct lexer *lexer, int depth, struct shape *shape) {
    shape->prefixes++;
    return expression(lexer, lexer_next(lexer), depth, shape);
}

static int expression(struct lexer *lexer, enum token first, int depth, struct shape *shape) {
    switch (first) {
    case ATOM:
        shape->atoms++;
        return 0;
    case OPEN:
        return list(lexer, depth + 1, shape);
    case QUOTE:
        return quoted(lexer, depth + 1, shape);
    case UNQUOTE:
        shape->prefixes++;
        return expression(lexer, lexer_next(lexer), depth, shape);
    default:
        return -1;
    }
}

int sexp_measure(const char *data, size_t size, struct shape *shape) {
    struct lexer lexer = {data, data + size};
    *shape = (struct shape){0};
    if (expression(&lexer, lexer_next(&lexer), 0, shape)) return -1;
    return lexer_next(&lexer) == END ? 0 : -1;
}
