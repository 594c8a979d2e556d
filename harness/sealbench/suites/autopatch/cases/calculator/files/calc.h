#pragma once
#include <stddef.h>
#include <stdint.h>

/* Evaluates + - * / % and unary minus over decimal numbers, with parentheses, as C would.
 * Returns 0, or -1 for bad syntax, nesting past 50, a division by zero, or any number or result
 * on the way that does not fit in an int32_t. INT32_MIN % -1 is 0. */
int calc_evaluate(const char *data, size_t size, int32_t *result);

/* Sets *left to `*left op right`. Returns 0, or -1 if there is no such int32_t. */
int checked_apply(char op, int32_t *left, int32_t right);
