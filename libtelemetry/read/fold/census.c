#include "census.h"

#include <stdlib.h>

#include "shm/directory.h"

struct census {
    struct list *counts;
    struct list links; /* struct shm_file */
};

/* NULL with no memory. */
static struct member_count *count_of(struct list *counts, uint64_t job)
{
    struct member_count *known = counts->items;

    for (size_t i = 0; i < counts->count; i++) {
        if (known[i].job == job)
            return &known[i];
    }
    return list_append(counts, &(struct member_count){job, 0}, sizeof(*known));
}

static void add(struct list *counts, uint64_t job, size_t added)
{
    struct member_count *entry = count_of(counts, job);

    if (entry)
        entry->count += added;
}

static bool count_file(const char *name, void *context)
{
    struct census *census = context;
    struct shm_file file;

    if (shm_file_parse(name, SHM_SEGMENT_SUFFIX, &file) && file.job)
        add(census->counts, file.job, 1);
    else if (shm_file_parse(name, SHM_NESTED_SUFFIX, &file))
        list_append(&census->links, &file, sizeof(file));
    return true;
}

void census_take(int directory, struct list *counts)
{
    struct census census = {.counts = counts};

    shm_directory_each(directory, count_file, &census);

    const struct shm_file *links = census.links.items;
    for (size_t i = 0; i < census.links.count; i++) {
        const struct member_count *inner = count_of(counts, links[i].id);

        add(counts, links[i].job, inner ? inner->count : 0);
    }
    free(census.links.items);
}
