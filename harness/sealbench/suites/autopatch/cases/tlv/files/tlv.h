#pragma once
#include <stddef.h>
#include <stdint.h>

/* A record is a tag byte, a length, and that many bytes. A length below 0x80 is one byte.
 * Otherwise its low 7 bits and the next byte give 15 bits. A tag of 0x80 or more is a group,
 * whose value is a sequence of records that fills it exactly. Groups nest up to 8 deep. */
struct tlv {
    uint8_t tag;
    const uint8_t *value;
    size_t length;
};

/* Reads one record. Returns the bytes that it takes, or 0 if it does not fit in `size`. */
size_t tlv_read(const uint8_t *data, size_t size, struct tlv *out);

typedef void tlv_visitor(int depth, uint8_t tag, size_t length, unsigned checksum);

/* Visits each record that is no group. Returns 0, or -1 for malformed input. */
int tlv_walk(const uint8_t *data, size_t size, tlv_visitor *visit);
