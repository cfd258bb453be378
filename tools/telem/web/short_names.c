#include "web/short_names.h"

#include <stdlib.h>

#include "base/memory.h"
#include "text/names.h"

enum { CHART_WIDTH = 52 };

static void add_kind(struct short_names *names, const struct rows *rows, size_t width)
{
    const char **whole = memory_zeroed(rows->count + 1, sizeof(*whole));
    struct text *spelt = memory_zeroed(3 * rows->count + 1, sizeof(*spelt));
    struct text *in_table = spelt + rows->count;
    struct text *in_chart = in_table + rows->count;

    for (size_t i = 0; i < rows->count; i++)
        whole[i] = rows->items[i].title;
    names_shorten(in_table, whole, rows->count, width);
    for (size_t i = 0; i < rows->count; i++) {
        if (rows->items[i].figures.metric.precision)
            name_metric(&spelt[i], &rows->items[i].figures.metric);
        else
            text_add(&spelt[i], rows->items[i].title);
        whole[i] = text_string(&spelt[i]);
    }
    names_shorten(in_chart, whole, rows->count, CHART_WIDTH);
    for (size_t i = 0; i < rows->count; i++) {
        keyed_number(&names->by_key, rows->items[i].key);
        struct short_name *name = keyed_get(&names->by_key, sizeof(*name), NULL);

        *name = (struct short_name){in_table[i], in_chart[i]};
        text_free(&spelt[i]);
    }
    free(spelt);
    free(whole);
}

void short_names_update(struct short_names *names, const struct rows *metrics, size_t width)
{
    uint64_t digest = width;

    for (const struct rows *rows = metrics; rows <= &metrics[SECTION_KERNELS]; rows++)
        for (size_t i = 0; i < rows->count; i++)
            digest += rows->items[i].key;
    if (digest == names->digest)
        return;
    short_names_free(names);
    names->digest = digest;
    for (const struct rows *rows = metrics; rows <= &metrics[SECTION_KERNELS]; rows++)
        add_kind(names, rows, width);
}

const struct short_name *short_names_find(struct short_names *names, uint64_t key)
{
    static const struct short_name none;

    keyed_number(&names->by_key, key);

    const struct short_name *name = keyed_find(&names->by_key);
    return name ? name : &none;
}

static void free_name(void *value)
{
    struct short_name *name = value;

    text_free(&name->in_table);
    text_free(&name->in_chart);
}

void short_names_free(struct short_names *names)
{
    keyed_free(&names->by_key, free_name);
    names->digest = 0;
}
