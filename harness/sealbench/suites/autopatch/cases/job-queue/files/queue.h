#pragma once
#include <stddef.h>

struct job {
    char name;
};

/* A first-in, first-out ring of any length. */
struct ring {
    struct job **slots;
    size_t capacity, head, count;
};

int ring_push(struct ring *ring, struct job *job);

/* Returns NULL if the ring is empty. */
struct job *ring_pop(struct ring *ring);

/* A letter queues a job of that name, and '.' runs the oldest, if there is one. At the end all
 * that are left are run. Returns 0, or -1 for any other character. */
int queue_play(const char *data, size_t size, void (*run)(char name));
