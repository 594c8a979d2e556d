#include <string.h>

#include "words.h"

struct tally {
    struct pool pool;
    const char *words[MAX_WORDS];
    unsigned counts[MAX_WORDS];
    size_t distinct;
};

static size_t find(const struct tally *tally, const char *word, size_t length) {
    size_t i = 0;
    for (; i < tally->distinct; i++) {
        const char *known = tally->words[i];
        if (strlen(known) == length && !memcmp(known, word, length)) break;
    }
    return i;
}

static int note(struct tally *tally, const char *word, size_t length) {
    size_t i = find(tally, word, length);
    if (i == MAX_WORDS) return -1;
    if (i == tally->distinct) {
        if (!(tally->words[i] = pool_add(&tally->pool, word, length))) return -1;
        tally->distinct++;
    }
    tally->counts[i]++;
    return 0;
}

int count_words(const char *data, size_t size, word_handler *handle) {
    struct tally tally = {0};
    int status = 0;
    for (size_t start = 0, end; start < size && !status; start = end + 1) {
        for (end = start; end < size && data[end] >= 'a' && data[end] <= 'z'; end++) {}
        if (end > start) status = note(&tally, data + start, end - start);
    }
    for (size_t i = 0; i < tally.distinct && !status; i++)
        handle(tally.words[i], tally.counts[i]);
    pool_release(&tally.pool);
    return status;
}
