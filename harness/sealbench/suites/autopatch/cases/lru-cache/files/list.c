#include "lru.h"

void list_push(struct list *list, struct node *node) {
    node->newer = NULL;
    node->older = list->newest;
    if (list->newest) list->newest->newer = node;
    list->newest = node;
    if (!list->oldest) list->oldest = node;
    list->length++;
}

void list_unlink(struct list *list, struct node *node) {
    if (node->newer)
        node->newer->older = node->older;
    else
        list->newest = node->older;
    if (node->older) node->older->newer = node->newer;
    list->length--;
}
