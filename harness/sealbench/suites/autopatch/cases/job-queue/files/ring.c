#include <stdlib.h>
#include <string.h>

#include "queue.h"

static int grow(struct ring *ring) {
    size_t capacity = ring->capacity ? 2 * ring->capacity : 4;
    struct job **slots = calloc(capacity, sizeof *slots);
    if (!slots) return -1;
    if (ring->slots) memcpy(slots, ring->slots, ring->capacity * sizeof *slots);
    free(ring->slots);
    ring->slots = slots;
    ring->capacity = capacity;
    return 0;
}

int ring_push(struct ring *ring, struct job *job) {
    if (ring->count == ring->capacity && grow(ring)) return -1;
    ring->slots[(ring->head + ring->count++) % ring->capacity] = job;
    return 0;
}

struct job *ring_pop(struct ring *ring) {
    if (!ring->count) return NULL;
    struct job *job = ring->slots[ring->head];
    ring->head = (ring->head + 1) % ring->capacity;
    ring->count--;
    return job;
}
