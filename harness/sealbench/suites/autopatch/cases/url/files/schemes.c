#include <string.h>

#include "url.h"

static const struct scheme SCHEMES[] = {
    {"http", "ws", 80, 1},
    {"https", "wss", 443, 1},
    {"ssh", "sftp", 22, 1},
    {"file", "local", 0, 0},
};

const struct scheme *scheme_find(const char *name) {
    for (size_t i = 0; i < sizeof SCHEMES / sizeof *SCHEMES; i++)
        if (!strcmp(name, SCHEMES[i].name) || !strcmp(name, SCHEMES[i].alias)) return &SCHEMES[i];
    return NULL;
}
