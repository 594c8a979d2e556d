#include <stdlib.h>

#include "lru.h"

static struct node *find(struct list *list, char key) {
    struct node *node = list->newest;
    while (node && node->key != key) node = node->older;
    return node;
}

static void drop(struct list *list, struct node *node) {
    list_unlink(list, node);
    free(node);
}

static void evict(struct list *list) {
    struct node *next = list->oldest->newer;
    drop(list, list->oldest);
    list->oldest = next;
}

static int put(struct list *list, char key, char value) {
    struct node *node = find(list, key);
    if (node) {
        list_unlink(list, node);
    } else {
        if (list->length == LRU_CAPACITY) evict(list);
        if (!(node = malloc(sizeof *node))) return -1;
    }
    node->key = key;
    node->value = value;
    list_push(list, node);
    return 0;
}

int lru_run(const char *data, size_t size, void (*got)(char value)) {
    struct list list = {0};
    int status = 0;
    for (size_t at = 0; at < size && !status; at += data[at] == 'p' ? 3 : 2) {
        struct node *node = size - at >= 2 ? find(&list, data[at + 1]) : NULL;
        if (data[at] == 'p' && size - at >= 3) {
            status = put(&list, data[at + 1], data[at + 2]);
        } else if (data[at] == 'g' && size - at >= 2) {
            got(node ? node->value : '-');
            if (node) put(&list, node->key, node->value);
        } else if (data[at] == 'd' && size - at >= 2) {
            if (node) drop(&list, node);
        } else {
            status = -1;
        }
    }
    while (list.newest) drop(&list, list.newest);
    return status;
}
