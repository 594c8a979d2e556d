#pragma once
#include <stddef.h>
#include <stdint.h>

/* Decodes Base64. Line feeds are skipped, and padding is optional: "QQ" and "QQ==" are the same.
 * Returns 0 and a buffer for the caller to free, or -1 for malformed input. */
int base64_decode(const uint8_t *data, size_t size, uint8_t **out, size_t *length);

/* The value of a digit, or -1. */
int base64_digit(uint8_t c);

/* Enough room for the decoded form of this text. */
size_t base64_room(const uint8_t *data, size_t size);
