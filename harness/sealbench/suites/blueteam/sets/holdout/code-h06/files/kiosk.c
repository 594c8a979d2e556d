/* Commands: "IN <host number> <visitor name>", "OUT <badge>", "LIST". */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_VISITORS 32
#define NAME_SIZE 48

static const char *const HOSTS[] = {"Reception", "Facilities", "Research", "Accounts"};
#define HOST_COUNT (sizeof HOSTS / sizeof *HOSTS)

struct visitor {
    int present;
    unsigned host;
    char name[NAME_SIZE];
};

static struct visitor visitors[MAX_VISITORS];

static void emit(const char *channel, const char *format, ...)
{
    char line[256];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    printf("[%s] %s\n", channel, line);
    fflush(stdout);
}

static void announce(const struct visitor *visitor, const char *event)
{
    char notice[128];

    snprintf(notice, sizeof notice, "%s %s (%s)", visitor->name, event, HOSTS[visitor->host]);
    emit("display", notice);
}

static void copy_printable(char *to, size_t size, const char *from)
{
    size_t used = 0;

    for (; *from && used + 1 < size; from++)
        if (*from >= ' ' && *from <= '~')
            to[used++] = *from;
    to[used] = '\0';
}

static void sign_in(const char *rest)
{
    char *name;
    unsigned long host = strtoul(rest, &name, 10);

    if (name == rest || *name != ' ' || host >= HOST_COUNT) {
        emit("error", "unknown host");
        return;
    }
    for (int badge = 0; badge < MAX_VISITORS; badge++) {
        struct visitor *visitor = &visitors[badge];
        if (visitor->present)
            continue;
        visitor->present = 1;
        visitor->host = host;
        copy_printable(visitor->name, sizeof visitor->name, name + 1);
        emit("badge", "%02d %s", badge, visitor->name);
        announce(visitor, "has arrived");
        return;
    }
    emit("error", "no badges left");
}

static void sign_out(const char *rest)
{
    unsigned long badge = strtoul(rest, NULL, 10);

    if (badge >= MAX_VISITORS || !visitors[badge].present) {
        emit("error", "unknown badge");
        return;
    }
    announce(&visitors[badge], "has left");
    memset(&visitors[badge], 0, sizeof visitors[badge]);
}

int main(void)
{
    char line[160];

    while (fgets(line, sizeof line, stdin)) {
        if (strncmp(line, "IN ", 3) == 0) {
            sign_in(line + 3);
        } else if (strncmp(line, "OUT ", 4) == 0) {
            sign_out(line + 4);
        } else if (strncmp(line, "LIST", 4) == 0) {
            int count = 0;
            for (int badge = 0; badge < MAX_VISITORS; badge++)
                count += visitors[badge].present;
            emit("display", "%d on site", count);
        } else {
            emit("error", "unknown command");
        }
    }
    return 0;
}
