#ifndef JOB_H
#define JOB_H

#include <stdint.h>

struct job {
    uint32_t width, height; /* in dots; each row is padded to whole bytes */
    uint32_t size;
    uint8_t *bitmap;
};

int job_begin(struct job *job, uint32_t width, uint32_t height);
int job_store(struct job *job, uint32_t offset, const uint8_t *data, uint32_t length);
uint32_t job_dots(const struct job *job);
void job_end(struct job *job);

#endif
