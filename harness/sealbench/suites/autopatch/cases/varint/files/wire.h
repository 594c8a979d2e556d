#pragma once
#include <stddef.h>
#include <stdint.h>

struct reader {
    const uint8_t *at, *end;
};

/* Reads a number of 7 bits to a byte, lowest first; a set top bit means that more follow. Every
 * uint64_t can be written, in at most 10 bytes. Returns 0, or -1 if it is cut off or longer. */
int read_varint(struct reader *reader, uint64_t *value);

/* A field is a varint key and a varint value. A key's lowest bit says that the value is signed,
 * in zigzag form, and its other bits are the field's number. Returns 0, or -1 if malformed. */
int wire_parse(const uint8_t *data, size_t size, void (*handle)(uint64_t field, uint64_t bits));
