#include "python/names.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "libtelemetry/plumbing/hash.h"
#include "libtelemetry/plumbing/site_finder.h"

enum { SLOTS = 2 * (MOST_SITES + 1) };

static const char *_Atomic texts[MOST_SITES + 1];
static _Atomic uint32_t last_number;
/* Open addressing, so that code that is compiled again and again takes no more numbers. */
static _Atomic uint16_t slots[SLOTS];

static uint16_t take_number(void)
{
    uint32_t last = last_number;

    while (last < MOST_SITES) {
        if (atomic_compare_exchange_weak(&last_number, &last, last + 1))
            return (uint16_t)(last + 1);
    }
    return 0;
}

static uint16_t find(const char *text)
{
    for (size_t at = hash_string(text) % SLOTS; slots[at]; at = (at + 1) % SLOTS) {
        if (strcmp(texts[slots[at]], text) == 0)
            return slots[at];
    }
    return 0;
}

/* Two threads may add the same text at once. It then has two numbers, which does no harm. */
static void add(uint16_t number, const char *text)
{
    texts[number] = text;
    for (size_t at = hash_string(text) % SLOTS;; at = (at + 1) % SLOTS) {
        uint16_t empty = 0;

        if (atomic_compare_exchange_strong(&slots[at], &empty, number))
            return;
    }
}

uint32_t names_number(const char *file, int line)
{
    char *text;

    if (asprintf(&text, "%s:%d", file, line) < 0)
        return 0;

    uint16_t known = find(text);
    uint16_t fresh = known ? 0 : take_number();

    if (!fresh) {
        free(text);
        return known;
    }
    add(fresh, text);
    return fresh;
}

const char *names_text(uint32_t site)
{
    return site <= MOST_SITES ? texts[site] : NULL;
}
