#include "catalog.h"

#include <stdlib.h>
#include <string.h>

#include "../metric/metric.h"
#include "libtelemetry/plumbing/hash.h"

enum { FEWEST_SLOTS = 16 };

struct known_string {
    shm_ref ref;
    const char *text;
};

struct catalog *catalog_new(void)
{
    struct catalog *catalog = calloc(1, sizeof(*catalog));

    return catalog ? catalog_hold(catalog) : NULL;
}

struct catalog *catalog_hold(struct catalog *catalog)
{
    add_relaxed(&catalog->references, 1);
    return catalog;
}

void catalog_release(struct catalog *catalog)
{
    /* Acquire and release: whoever frees it must come after every other thread's last use. */
    if (!catalog || __atomic_sub_fetch(&catalog->references, 1, __ATOMIC_ACQ_REL))
        return;
    arena_release(&catalog->arena);
    free(catalog->entries.items);
    free(catalog->briefs.items);
    sorted_release(catalog->order);
    free(catalog->rows.items);
    free(catalog->row_briefs.items);
    sorted_release(catalog->row_order);
    for (size_t i = 0; i < catalog->known_cells.count; i++)
        free(((struct list *)catalog->known_cells.items)[i].items);
    free(catalog->known_cells.items);
    free(catalog->strings);
    free(catalog);
}

static struct known_string *find_string(const struct catalog *catalog, shm_ref ref)
{
    for (size_t at = hash_word(0, ref);; at++) {
        struct known_string *slot = &catalog->strings[at & (catalog->string_slots - 1)];

        if (slot->ref == ref || !slot->ref)
            return slot;
    }
}

static bool grow_strings(struct catalog *catalog)
{
    struct known_string *old = catalog->strings;
    size_t old_slots = catalog->string_slots;
    size_t slots = old_slots ? old_slots * 2 : FEWEST_SLOTS;
    struct known_string *strings = calloc(slots, sizeof(*strings));

    if (!strings)
        return false;
    catalog->strings = strings;
    catalog->string_slots = slots;
    for (size_t i = 0; i < old_slots; i++) {
        if (old[i].ref)
            *find_string(catalog, old[i].ref) = old[i];
    }
    free(old);
    return true;
}

static const char *copy_string(struct segment *segment, shm_ref ref, uint32_t *length)
{
    const struct shm_string *string = segment_at(segment, ref, sizeof(*string));

    if (!string)
        return NULL;
    *length = load_relaxed(&string->length);
    if (!segment_at(segment, ref, sizeof(*string) + (uint64_t)*length))
        return NULL;
    if (*length > SHM_MAX_STRING) {
        segment_damaged(segment, "a string is too long");
        return NULL;
    }
    return arena_text(&segment->catalog->arena, string->bytes, *length);
}

bool catalog_string(struct segment *segment, shm_ref ref, const char **text)
{
    struct catalog *catalog = segment->catalog;

    if (!ref) {
        *text = NULL;
        return true;
    }
    if (catalog->string_count * 2 >= catalog->string_slots && !grow_strings(catalog))
        return false;

    struct known_string *slot = find_string(catalog, ref);
    if (!slot->ref) {
        uint32_t length;

        slot->text = copy_string(segment, ref, &length);
        if (!slot->text)
            return false;
        catalog->string_bytes += length;
        if (catalog->string_bytes > segment->limit)
            return !segment_damaged(segment, "a string is too long");
        slot->ref = ref;
        catalog->string_count++;
    }
    *text = slot->text;
    return true;
}

static uint32_t hash_identity(const struct entry *entry)
{
    const struct description *description = entry->description;
    uint64_t hash = hash_part(HASH_START, entry->name);

    if (description->precision)
        hash = hash_part(hash, description->precision);
    for (size_t i = 0; i < description->label_count; i++) {
        hash = hash_part(hash, entry->labels[i].key);
        hash = hash_part(hash, entry->labels[i].value);
    }
    return (uint32_t)hash_word(hash, description->kind);
}

static size_t count_strings(const struct shm_metric *descriptor)
{
    return descriptor->string_count + 2 * (size_t)descriptor->kernel_label_count;
}

static bool set_name(struct segment *segment, struct entry *entry,
                     const struct shm_metric *descriptor)
{
    /* Metrics share a name if they differ in something else. Others' need not be remembered. */
    bool shared = count_strings(descriptor) || descriptor->precision;
    uint32_t length;

    if (shared || !descriptor->name) {
        if (!catalog_string(segment, descriptor->name, &entry->name))
            return false;
    } else {
        entry->name = copy_string(segment, descriptor->name, &length);
        if (!entry->name || !segment_charge(segment, length))
            return false;
    }
    if (!entry->name || !*entry->name)
        return !segment_damaged(segment, "a metric has no name");
    return true;
}

static bool set_labels(struct segment *segment, struct entry *entry, const char *const *strings,
                       size_t count)
{
    telem_label *labels = arena_alloc(&segment->catalog->arena, count, sizeof(*labels));

    if (!labels)
        return false;
    for (size_t i = 0; i < count; i++)
        labels[i] = (telem_label){strings[2 * i], strings[2 * i + 1]};
    labels_sort(labels, count);
    for (size_t i = 1; i < count; i++) {
        if (strcmp(labels[i - 1].key, labels[i].key) == 0)
            return !segment_damaged(segment, "a metric has a label twice");
    }
    entry->labels = labels;
    return true;
}

/* For a kernel or op. Its keys are the first of `strings`. */
static bool describe_kernel(struct segment *segment, struct description *description,
                            const struct shm_metric *descriptor, const char *const *strings)
{
    description->has_rows[TELEM_BY_SHAPE] = descriptor->flags & SHM_HAS_SHAPE_ROWS;
    description->shape_count = descriptor->shape_count;
    description->key_count = (uint8_t)descriptor->string_count;
    description->label_count = (uint8_t)descriptor->kernel_label_count;
    description->keys = strings;
    return catalog_string(segment, descriptor->precision, &description->precision);
}

/* For a counter, gauge or timer. */
static bool describe_metric(struct segment *segment, struct description *description,
                            const struct shm_metric *descriptor)
{
    description->label_count = (uint8_t)(descriptor->string_count / 2);
    description->higher_is_better = descriptor->flags & SHM_HIGHER_IS_BETTER;
    description->saturating = descriptor->kind == SHM_COUNTER && descriptor->flags & SHM_SATURATING;
    description->combine = descriptor->kind == SHM_GAUGE ? descriptor->combine : TELEM_COMBINE_SUM;
    return catalog_string(segment, descriptor->unit, &description->unit) &&
           catalog_string(segment, descriptor->help, &description->help);
}

/* A lasting copy of `description`: the last one of its kind, if that is the same. */
static const struct description *keep_description(struct catalog *catalog,
                                                  struct description description)
{
    const struct description **last = &catalog->last_described[description.kind];

    if (*last && description_equals(*last, &description))
        return *last;
    description.keys = (const char *const *)arena_copy(
        &catalog->arena, (const void *)description.keys, description.key_count, sizeof(char *));
    if (!description.keys)
        return NULL;
    *last = arena_copy(&catalog->arena, &description, 1, sizeof(description));
    return *last;
}

/* `descriptor` is a checked copy of the one whose strings are `refs`. */
static bool describe(struct segment *segment, struct entry *entry,
                     const struct shm_metric *descriptor, const shm_ref *refs)
{
    const char *strings[3 * SHM_MAX_KEYS] = {0};
    struct description description = {.kind = descriptor->kind};

    for (size_t i = 0; i < count_strings(descriptor); i++) {
        if (!catalog_string(segment, load_relaxed(&refs[i]), &strings[i]))
            return false;
        strings[i] = strings[i] ? strings[i] : "";
    }
    description.has_rows[TELEM_BY_SPAN] =
        descriptor->kind != SHM_GAUGE && descriptor->flags & SHM_HAS_SPAN_ROWS;

    bool described = descriptor->kind >= SHM_KERNEL
                         ? describe_kernel(segment, &description, descriptor, strings)
                         : describe_metric(segment, &description, descriptor);
    if (!described || !set_name(segment, entry, descriptor) ||
        !set_labels(segment, entry, strings + description.key_count, description.label_count))
        return false;
    entry->description = keep_description(segment->catalog, description);
    if (!entry->description)
        return false;
    entry->number = descriptor->id - 1;
    entry->hash = hash_identity(entry);
    return true;
}

/* Copies all but the value, and returns the strings' references. */
static const shm_ref *copy_descriptor(struct segment *segment, shm_ref ref, struct shm_metric *copy)
{
    const struct shm_metric *descriptor = segment_at(segment, ref, sizeof(*descriptor));
    const size_t rest = offsetof(struct shm_metric, combine);

    if (!descriptor)
        return NULL;
    copy->next = descriptor->next;
    copy->id = descriptor->id;
    copy->kind = descriptor->kind;
    /* A timer gains flags while it is used. */
    copy->flags = load_relaxed(&descriptor->flags);
    memcpy((char *)copy + rest, (const char *)descriptor + rest, sizeof(*copy) - rest);
    /* The checks below must be of the copy: the compiler may not go back to the segment. */
    __asm__ volatile("" ::: "memory");

    bool kernel = copy->kind >= SHM_KERNEL;
    if (copy->kind > SHM_OP || copy->combine > TELEM_COMBINE_MIN || copy->next >= ref ||
        !copy->id || copy->id > SHM_MAX_METRIC_ID ||
        (uint64_t)copy->id * sizeof(*copy) > segment->limit ||
        copy->string_count > (kernel ? 1 : 2) * SHM_MAX_KEYS ||
        copy->kernel_label_count > (kernel ? SHM_MAX_KEYS : 0) ||
        (kernel ? copy->shape_count > copy->string_count : copy->string_count % 2)) {
        segment_damaged(segment, "a metric's descriptor is wrong");
        return NULL;
    }

    size_t bytes = sizeof(*copy) + count_strings(copy) * sizeof(shm_ref);
    return segment_at(segment, ref, bytes) && segment_charge(segment, bytes) ? descriptor->strings
                                                                             : NULL;
}

bool catalog_sync(struct segment *segment)
{
    struct catalog *catalog = segment->catalog;
    /* Acquire: a descriptor, and all older ones, must not be seen half made. */
    shm_ref ref = load_acquire(&segment->header->metrics);
    size_t known = catalog->entries.count;
    struct shm_metric descriptor = {0};

    if (ref && !copy_descriptor(segment, ref, &descriptor))
        return false;

    size_t count = descriptor.id;
    if (count <= known)
        return count == known || !segment_damaged(segment, "metrics have vanished from it");

    struct entry *added = arena_alloc(&catalog->arena, count - known, sizeof(*added));
    if (!added || !list_reserve(&catalog->entries, count - known, sizeof(void *)) ||
        !list_reserve(&catalog->briefs, count - known, sizeof(struct brief)))
        return false;
    for (size_t id = count; id > known; id--, ref = descriptor.next) {
        const shm_ref *refs = copy_descriptor(segment, ref, &descriptor);
        struct entry *entry = &added[id - known - 1];

        if (refs && descriptor.id != id)
            return !segment_damaged(segment, "its list of metrics is broken");
        if (!refs || !describe(segment, entry, &descriptor, refs))
            return false;
        ((struct entry **)catalog->entries.items)[id - 1] = entry;
        ((struct brief *)catalog->briefs.items)[id - 1] =
            (struct brief){ref, descriptor.kind, entry->description->saturating};
    }
    catalog->entries.count = catalog->briefs.count = count;
    return true;
}

const struct entry *catalog_entry(struct segment *segment, uint32_t id, telem_kind kind)
{
    const struct list *entries = &segment->catalog->entries;

    if (id > entries->count && !catalog_sync(segment))
        return NULL;

    const struct entry *entry =
        id && id <= entries->count ? ((struct entry **)entries->items)[id - 1] : NULL;
    if (entry && entry->description->kind == kind)
        return entry;
    segment_damaged(segment, "a record names a metric that it does not have");
    return NULL;
}

static int compare_entries(const void *left, const void *right)
{
    return entry_compare(*(const struct entry *const *)left, *(const struct entry *const *)right);
}

static int compare_rows(const void *left_item, const void *right_item)
{
    const struct row_entry *left = *(const struct row_entry *const *)left_item;
    const struct row_entry *right = *(const struct row_entry *const *)right_item;
    int order = entry_compare(left->of, right->of);

    if (!order)
        order = COMPARE(left->by, right->by);
    return order ? order : telem_row_compare(&left->row, &right->row);
}

/* How many entries come before the first that may have a twin. Twins have one hash. */
static size_t count_distinct(const struct sorted *sorted)
{
    const struct entry *const *order = (const struct entry *const *)sorted->items;

    for (size_t i = 0; i + 1 < sorted->count; i++) {
        if (order[i]->hash == order[i + 1]->hash)
            return i;
    }
    return sorted->count;
}

bool catalog_sort(struct catalog *catalog)
{
    if (!sorted_update(&catalog->row_order, &catalog->rows, compare_rows))
        return false;
    if (sorted_count(catalog->order) == catalog->entries.count)
        return true;
    if (!sorted_update(&catalog->order, &catalog->entries, compare_entries))
        return false;
    catalog->distinct_count = count_distinct(catalog->order);
    return true;
}
