#pragma once
#include <stddef.h>

struct url {
    char text[256];
    const char *scheme, *host, *path; /* the path is without its first slash */
    unsigned port;
};

/* Parses "scheme://host[:port][/path]", of under 256 characters. Any scheme is allowed. The port
 * defaults to the scheme's, which is 0 for an unknown one. Returns 0, or -1 if malformed. */
int url_parse(const char *data, size_t size, struct url *url);

struct scheme {
    const char *name, *alias;
    unsigned port;
    int needs_host;
};

/* Returns NULL for an unknown scheme. Those need a host. */
const struct scheme *scheme_find(const char *name);
