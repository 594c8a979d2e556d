#pragma once
#include <stddef.h>
#include <stdint.h>

struct format {
    uint8_t channels, bits; /* 1 to 255 channels, of 1 to 32 bits a sample */
    uint16_t rate;          /* frames a second; not 0 */
    uint8_t frame_bytes;    /* a frame has a sample of each channel, each padded to whole bytes */
};

/* Reads channels, bits and rate (big-endian) from 4 bytes. Returns 0, or -1 if out of range. */
int format_read(const uint8_t *bytes, struct format *format);

struct clip {
    size_t frames, milliseconds;
};

/* A clip is a format and then whole frames. Returns 0, or -1 for malformed input. */
int clip_measure(const uint8_t *data, size_t size, struct clip *clip);
