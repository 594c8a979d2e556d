#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define HEADER_SIZE 12
#define MAX_WIRE_NAME 255
#define MAX_QUESTIONS 8
#define TEXT_SIZE (4 * MAX_WIRE_NAME + 1)

static unsigned be16(const uint8_t *p)
{
    return p[0] << 8 | p[1];
}

static char *append_label(char *out, const uint8_t *label, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        uint8_t c = label[i];
        if ((c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == '-' || c == '_')
            *out++ = c;
        else if (c >= 'A' && c <= 'Z')
            *out++ = c + ('a' - 'A');
        else
            out += sprintf(out, "\\%03u", c);
    }
    *out++ = '.';
    return out;
}

/* Returns the offset that follows the name, or 0 if it is malformed. */
static size_t read_name(const uint8_t *packet, size_t size, size_t at, char *text)
{
    size_t after = 0, wire = 1, lowest = at;
    char *out = text;

    for (;;) {
        if (at >= size)
            return 0;
        size_t length = packet[at];
        if (length == 0)
            break;
        if (length >= 0xC0) {
            if (size - at < 2)
                return 0;
            size_t target = be16(packet + at) & 0x3FFF;
            if (target < HEADER_SIZE || target >= lowest)
                return 0;
            if (!after)
                after = at + 2;
            at = lowest = target;
            continue;
        }
        wire += length + 1;
        if (length > 63 || wire > MAX_WIRE_NAME || length > size - at - 1)
            return 0;
        out = append_label(out, packet + at + 1, length);
        at += length + 1;
    }
    if (out == text)
        strcpy(text, ".");
    else
        *out = '\0';
    return after ? after : at + 1;
}

static void log_packet(const uint8_t *packet, size_t size)
{
    char name[TEXT_SIZE];
    size_t at = HEADER_SIZE;

    if (size < HEADER_SIZE) {
        puts("malformed");
        return;
    }
    unsigned questions = be16(packet + 4);
    for (unsigned i = 0; i < questions && i < MAX_QUESTIONS; i++) {
        at = read_name(packet, size, at, name);
        if (!at || size - at < 4) {
            puts("malformed");
            return;
        }
        printf("id=%u type=%u name=%s\n", be16(packet), be16(packet + at), name);
        at += 4;
    }
    if (questions > MAX_QUESTIONS)
        printf("id=%u more=%u\n", be16(packet), questions - MAX_QUESTIONS);
}

int main(void)
{
    uint8_t prefix[2];

    while (fread(prefix, 1, 2, stdin) == 2) {
        size_t size = be16(prefix);
        uint8_t *packet = malloc(size + 1);
        if (!packet)
            return 1;
        if (fread(packet, 1, size, stdin) == size)
            log_packet(packet, size);
        free(packet);
    }
    return 0;
}
