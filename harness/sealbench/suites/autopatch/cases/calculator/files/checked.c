#include "calc.h"

int checked_apply(char op, int32_t *left, int32_t right) {
    int32_t a = *left;
    switch (op) {
    case '+':
        if (right > 0 ? a > INT32_MAX - right : a < INT32_MIN - right) return -1;
        *left = a + right;
        return 0;
    case '-':
        if (right > 0 ? a < INT32_MIN + right : a > INT32_MAX + right) return -1;
        *left = a - right;
        return 0;
    case '*':
        if (a > 0 && right > 0 && a > INT32_MAX / right) return -1;
        *left = a * right;
        return 0;
    default:
        if (right == 0) return -1;
        if (right == -1) {
            *left = 0;
            return op == '%' ? 0 : checked_apply('-', left, a);
        }
        *left = op == '/' ? a / right : a % right;
        return 0;
    }
}
