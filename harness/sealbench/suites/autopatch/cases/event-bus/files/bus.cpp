#include "bus.h"

Bus::~Bus() {
    while (first_) remove(first_->name);
}

void Bus::add(char name, char drops) {
    Listener **link = &first_;
    while (*link) link = &(*link)->next;
    *link = new Listener{name, drops, nullptr};
}

void Bus::remove(char name) {
    Listener **link = &first_;
    while (*link && (*link)->name != name) link = &(*link)->next;
    if (Listener *found = *link) {
        *link = found->next;
        delete found;
    }
}

void Bus::emit(void (*called)(char name)) {
    for (Listener *listener = first_; listener; listener = listener->next) {
        called(listener->name);
        remove(listener->drops);
    }
}
