#include "machine.h"

struct stack {
    struct value *values[16];
    size_t depth;
};

static int select_part(struct value **top, char which) {
    struct value *pair = *top;
    if (!pair->first) return -1;
    struct value **part = which == 'f' ? &pair->first : &pair->second;
    *top = *part;
    /* The last owner of a pair can move the part out of it. */
    if (pair->references == 1) *part = NULL;
    value_release(pair);
    return 0;
}

static int operate(struct stack *stack, char op, void (*show)(int sum)) {
    int is_digit = op >= '0' && op <= '9';
    if ((is_digit || op == 'd') && stack->depth == 16) return -1;
    if (is_digit) {
        stack->values[stack->depth++] = value_digit(op - '0');
        return 0;
    }
    if (stack->depth < (op == 'p' ? 2 : 1)) return -1;
    struct value **top = &stack->values[stack->depth - 1];
    switch (op) {
    case 'd': stack->values[stack->depth++] = value_retain(*top); return 0;
    case 'x': value_release(*top); stack->depth--; return 0;
    case 'p': top[-1] = value_pair(top[-1], *top); stack->depth--; return 0;
    case 'f': case 's': return select_part(top, op);
    case '?': show((*top)->sum); return 0;
    default: return -1;
    }
}

int machine_run(const char *data, size_t size, void (*show)(int sum)) {
    struct stack stack = {0};
    int status = size > 500 ? -1 : 0;
    for (size_t i = 0; i < size && !status; i++) status = operate(&stack, data[i], show);
    while (stack.depth) value_release(stack.values[--stack.depth]);
    return status;
}
