#include "clip.h"

static int count_frames(const struct format *format, size_t bytes, size_t *frames) {
    *frames = bytes / format->frame_bytes;
    return bytes % format->frame_bytes ? -1 : 0;
}

int clip_measure(const uint8_t *data, size_t size, struct clip *clip) {
    struct format format;
    if (size < 4 || format_read(data, &format)) return -1;
    if (count_frames(&format, size - 4, &clip->frames)) return -1;
    clip->milliseconds = clip->frames * 1000 / format.rate;
    return 0;
}
