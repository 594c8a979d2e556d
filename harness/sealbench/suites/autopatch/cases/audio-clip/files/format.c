#include "clip.h"

int format_read(const uint8_t *bytes, struct format *format) {
    format->channels = bytes[0];
    format->bits = bytes[1];
    format->rate = bytes[2] << 8 | bytes[3];
    if (!format->channels || !format->bits || format->bits > 32 || !format->rate) return -1;
    format->frame_bytes = format->channels * ((format->bits + 7) / 8);
    return 0;
}
