/* Frame: type (1 byte), payload length (2 bytes, big-endian), payload. */
#include <stdio.h>

#include "job.h"

enum { FRAME_BEGIN = 1, FRAME_CHUNK = 2, FRAME_PRINT = 3, FRAME_CANCEL = 4 };

#define MAX_PAYLOAD 1028

static uint32_t be32(const uint8_t *p)
{
    return (uint32_t)p[0] << 24 | (uint32_t)p[1] << 16 | (uint32_t)p[2] << 8 | p[3];
}

static int dispatch(struct job *job, uint8_t type, const uint8_t *payload, size_t length)
{
    switch (type) {
    case FRAME_BEGIN:
        if (length != 4)
            return -1;
        return job_begin(job, payload[0] << 8 | payload[1], payload[2] << 8 | payload[3]);
    case FRAME_CHUNK:
        if (length <= 4)
            return -1;
        return job_store(job, be32(payload), payload + 4, length - 4);
    case FRAME_PRINT:
        if (!job->bitmap)
            return -1;
        printf("LABEL %ux%u dots=%u\n", job->width, job->height, job_dots(job));
        job_end(job);
        return 0;
    case FRAME_CANCEL:
        job_end(job);
        return 0;
    }
    return -1;
}

int main(void)
{
    struct job job = {0};
    uint8_t header[3], payload[MAX_PAYLOAD];

    while (fread(header, 1, sizeof header, stdin) == sizeof header) {
        size_t length = header[1] << 8 | header[2];
        if (length > sizeof payload || fread(payload, 1, length, stdin) != length) {
            puts("BYE");
            break;
        }
        puts(dispatch(&job, header[0], payload, length) == 0 ? "OK" : "ERR");
        fflush(stdout);
    }
    job_end(&job);
    return 0;
}
