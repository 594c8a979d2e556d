#include "calc.h"

struct parser {
    const char *at, *end;
    int depth;
};

static int sum(struct parser *p, int32_t *value);

static char peek(const struct parser *p) {
    return p->at < p->end ? *p->at : '\0';
}

static int atom(struct parser *p, int32_t *value) {
    char first = peek(p);
    int32_t inner;
    *value = 0;
    if (first == '(' || first == '-') {
        p->at++;
        if (++p->depth > 50 || (first == '(' ? sum : atom)(p, &inner)) return -1;
        p->depth--;
        if (first == '-') return checked_apply('-', value, inner);
        if (peek(p) != ')') return -1;
        p->at++;
        *value = inner;
        return 0;
    }
    if (first < '0' || first > '9') return -1;
    while (peek(p) >= '0' && peek(p) <= '9')
        if (checked_apply('*', value, 10) || checked_apply('+', value, *p->at++ - '0')) return -1;
    return 0;
}

static int product(struct parser *p, int32_t *value) {
    if (atom(p, value)) return -1;
    while (peek(p) == '*' || peek(p) == '/' || peek(p) == '%') {
        char op = *p->at++;
        int32_t right;
        if (atom(p, &right) || checked_apply(op, value, right)) return -1;
    }
    return 0;
}

static int sum(struct parser *p, int32_t *value) {
    if (product(p, value)) return -1;
    while (peek(p) == '+' || peek(p) == '-') {
        char op = *p->at++;
        int32_t right;
        if (product(p, &right) || checked_apply(op, value, right)) return -1;
    }
    return 0;
}

int calc_evaluate(const char *data, size_t size, int32_t *result) {
    struct parser p = {data, data + size, 0};
    return sum(&p, result) || p.at != p.end ? -1 : 0;
}
