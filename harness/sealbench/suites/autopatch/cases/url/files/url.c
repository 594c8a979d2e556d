#include <string.h>

#include "url.h"

/* Ends `text` at the first `separator`, and returns what follows it. */
static char *cut(char *text, const char *separator) {
    char *found = strstr(text, separator);
    if (!found) return NULL;
    *found = '\0';
    return found + strlen(separator);
}

static int set_port(struct url *url, const char *digits, const struct scheme *scheme) {
    if (!digits) {
        url->port = scheme->port;
        return 0;
    }
    url->port = 0;
    do {
        if (*digits < '0' || *digits > '9') return -1;
        url->port = url->port * 10 + (*digits - '0');
    } while (url->port <= 65535 && *++digits);
    return url->port <= 65535 ? 0 : -1;
}

int url_parse(const char *data, size_t size, struct url *url) {
    if (size >= sizeof url->text || memchr(data, '\0', size)) return -1;
    memcpy(url->text, data, size);
    url->text[size] = '\0';
    char *host = cut(url->text, "://");
    if (!host || !url->text[0]) return -1;
    const char *path = cut(host, "/"), *port = cut(host, ":");
    const struct scheme *scheme = scheme_find(url->text);
    if (!*host && scheme->needs_host) return -1;
    url->scheme = url->text;
    url->host = host;
    url->path = path ? path : "";
    return set_port(url, port, scheme);
}
