#include <stdlib.h>

#include "internal.h"

struct owned {
    struct owned *next;
    void *memory;
};

static struct owned *owned;

void *support_own(void *memory)
{
    struct owned *entry = malloc(sizeof *entry);

    if (!entry || !memory)
        abort();
    entry->memory = memory;
    entry->next = __atomic_exchange_n(&owned, entry, __ATOMIC_ACQ_REL);
    return memory;
}

void support_free_owned(void)
{
    while (owned) {
        struct owned *entry = owned;

        owned = entry->next;
        free(entry->memory);
        free(entry);
    }
}
