#include "nvtx/timers.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/name_table.h"
#include "common/process.h"

static struct name_table timers;

/* Apart, so that "step 1", "step 2" and so on cannot crowd out a later "validate". */
static _Atomic unsigned room_for_plain_names = 1024;
static _Atomic unsigned room_for_numbered_names = 256;

static const char *shown(const char *name)
{
    return *name ? name : "(unnamed)";
}

static telem_timer register_timer(const char *domain, const char *name)
{
    char name_buffer[NAME_SIZE];
    char domain_buffer[NAME_SIZE];
    telem_label label = {"domain", domain ? name_fit(domain, domain_buffer) : "nvtx"};
    telem_metric_options options = TELEM_METRIC_OPTIONS_INIT;

    /* A program's own "sync" must not add to the time that the adapters measure. */
    if (domain || strcmp(name, "sync") == 0 || strcmp(name, "compile") == 0) {
        options.labels = &label;
        options.label_count = 1;
    }
    return telem_timer_register(name_fit(shown(name), name_buffer), &options);
}

static const struct name_entry *add_timer(const char *domain, const char *name)
{
    _Atomic unsigned *room =
        strpbrk(name, "0123456789") ? &room_for_numbered_names : &room_for_plain_names;
    const struct name_entry *entry;

    /* Looks again, since another thread may just have given this very name the last place. */
    if (*room == 0)
        return name_table_find(&timers, domain, name);
    process_lock();
    entry = name_table_find(&timers, domain, name);
    if (!entry && *room > 0) {
        entry = name_table_add(&timers, domain, name, register_timer(domain, name).id);
        --*room;
    }
    process_unlock();
    return entry;
}

telem_timer range_timer(const char *domain, const char *name)
{
    const struct name_entry *entry = name_table_find(&timers, domain, name);

    if (!entry)
        entry = add_timer(domain, name);
    return (telem_timer){entry ? entry->value : 0};
}

const char *range_label(const char *domain, const char *name, char buffer[NAME_SIZE])
{
    char *whole;

    name = shown(name);
    if (domain && snprintf(buffer, NAME_SIZE, "%s: %s", domain, name) < NAME_SIZE)
        return buffer;
    if (!domain || asprintf(&whole, "%s: %s", domain, name) < 0)
        return name_fit(name, buffer);
    name_fit(whole, buffer);
    free(whole);
    return buffer;
}
