#pragma once
#include <stddef.h>

#define SEXP_MAX_DEPTH 200

struct shape {
    size_t atoms, lists, prefixes;
};

/* Measures one expression: an atom, a list in parentheses, or an expression after a prefix (' or
 * a comma). Returns 0, or -1 for bad syntax or where lists and prefixes together enclose
 * anything more than SEXP_MAX_DEPTH deep. */
int sexp_measure(const char *data, size_t size, struct shape *shape);

enum token { END, OPEN, CLOSE, QUOTE, UNQUOTE, ATOM };

struct lexer {
    const char *at, *end;
};

enum token lexer_next(struct lexer *lexer);
