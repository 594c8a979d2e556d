#include <stdlib.h>

#include "queue.h"

static int submit(struct ring *ring, char name) {
    struct job *job = malloc(sizeof *job);
    if (job) job->name = name;
    if (job && !ring_push(ring, job)) return 0;
    free(job);
    return -1;
}

static void run_oldest(struct ring *ring, void (*run)(char name)) {
    struct job *job = ring_pop(ring);
    run(job->name);
    free(job);
}

int queue_play(const char *data, size_t size, void (*run)(char name)) {
    struct ring ring = {0};
    int status = 0;
    for (size_t i = 0; i < size && !status; i++) {
        if (data[i] >= 'a' && data[i] <= 'z')
            status = submit(&ring, data[i]);
        else if (data[i] != '.')
            status = -1;
        else if (ring.count)
            run_oldest(&ring, run);
    }
    while (ring.count) run_oldest(&ring, run);
    free(ring.slots);
    return status;
}
