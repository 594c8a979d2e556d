#pragma once
#include <stddef.h>

#define LRU_CAPACITY 3

struct node {
    struct node *newer, *older;
    char key, value;
};

struct list {
    struct node *newest, *oldest;
    size_t length;
};

void list_push(struct list *list, struct node *node);
void list_unlink(struct list *list, struct node *node);

/* Runs commands: "pKV" puts, "gK" gets, and "dK" deletes; K and V are one byte each. A put or a
 * get makes its key the newest, and a put beyond LRU_CAPACITY evicts the oldest. Each get
 * calls `got` with the value, or with '-'. Returns 0, or -1 for a malformed command. */
int lru_run(const char *data, size_t size, void (*got)(char value));
