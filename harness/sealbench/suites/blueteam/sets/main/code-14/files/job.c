#include "job.h"

#include <stdlib.h>
#include <string.h>

#define MAX_WIDTH 832
#define MAX_HEIGHT 8000

int job_begin(struct job *job, uint32_t width, uint32_t height)
{
    job_end(job);
    if (width == 0 || width > MAX_WIDTH || height == 0 || height > MAX_HEIGHT)
        return -1;
    uint32_t size = (width + 7) / 8 * height;
    job->bitmap = calloc(size, 1);
    if (!job->bitmap)
        return -1;
    job->width = width;
    job->height = height;
    job->size = size;
    return 0;
}

int job_store(struct job *job, uint32_t offset, const uint8_t *data, uint32_t length)
{
    if (!job->bitmap || offset + length > job->size)
        return -1;
    memcpy(job->bitmap + offset, data, length);
    return 0;
}

/* The head's heating time depends on how many dots are set. */
uint32_t job_dots(const struct job *job)
{
    uint32_t dots = 0;
    for (uint32_t i = 0; i < job->size; i++)
        dots += __builtin_popcount(job->bitmap[i]);
    return dots;
}

void job_end(struct job *job)
{
    free(job->bitmap);
    memset(job, 0, sizeof *job);
}
