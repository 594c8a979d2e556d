#include "history.h"

static bool step(History &history, char op) {
    if (op == '+' || op == '-') {
        history.last().value += op == '+' ? 1 : -1;
        history.last().edits++;
    } else if (op == 's') {
        history.push(history.last());
    } else if (op == 'u' && history.size() > 1) {
        history.pop();
    } else if (op >= '0' && op <= '9' && size_t(op - '0') < history.size()) {
        history.push(history.at(op - '0'));
    } else {
        return false;
    }
    return true;
}

int replay(const char *data, size_t size, Snapshot *result) {
    History history;
    history.push({0, 0});
    for (size_t i = 0; i < size; i++)
        if (!step(history, data[i])) return -1;
    *result = history.last();
    return 0;
}
