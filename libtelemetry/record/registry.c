#include "registry.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "intern.h"
#include "private.h"
#include "space.h"
#include "table.h"

/* Its key's parts are the name, then labels or as registry_kernel() has them. */
struct metric {
    struct entry entry;
    struct metric *next;
    uint32_t id;
    enum shm_kind kind;
    uint8_t flags;
    uint8_t combine;
    const char *unit;
    const char *help;
};

/* The key of a kernel or op adds to TABLE_KERNEL a byte each of these, to tell how its parts
 * divide. */
static uint32_t kernel_space(size_t shape_count, size_t label_count, bool is_op)
{
    return (uint32_t)(TABLE_KERNEL + (shape_count | label_count << 8 | (size_t)is_op << 16));
}

#define FIRST_DESCRIPTORS 512
#define ROW_FLAGS (unsigned)(SHM_HAS_SPAN_ROWS | SHM_HAS_SHAPE_ROWS)

struct metric_name {
    struct entry entry;
    enum shm_kind kind;
};

static struct metric *oldest;
static struct metric *newest;
static uint64_t capacity;
static uint32_t refusals;
static uint32_t op_count;

/* Makes room for the descriptor `id`. The old table stays, for threads that are still in it. */
static bool reach_descriptor(struct process *process, uint32_t id)
{
    if (id < process->descriptor_room)
        return true;

    uint32_t room = 2 * id + FIRST_DESCRIPTORS;
    struct shm_metric **descriptors = private_map_wiped(room * sizeof(void *));

    if (!descriptors)
        return false;
    for (uint32_t i = 0; i < process->descriptor_room; i++)
        descriptors[i] = process->descriptors[i];
    /* Release: a thread that finds the table must find what was copied into it. */
    store_release(&process->descriptors, descriptors);
    process->descriptor_room = room;
    return true;
}

int registry_prepare(struct process *process)
{
    const telem_options *options = &process->settings.options;
    /*
     * Each thread's table takes address space for every metric, so allow for none that cannot fit.
     */
    uint64_t fitting = options->segment_bytes / sizeof(struct shm_metric);

    /* A child inherits handles, and its first thread a table, so their number cannot change. */
    if (!capacity)
        capacity = options->max_metrics < fitting ? options->max_metrics : fitting;
    process->settings.options.max_metrics = capacity;
    /* The fork may have come while another thread was in the last steps of add_metric(). */
    for (struct metric *metric = oldest; metric; metric = metric->next)
        newest = metric;
    return reach_descriptor(process, newest ? newest->id : 0) ? 0 : -ENOMEM;
}

static bool place_text(struct process *process, const char *text, shm_ref *ref)
{
    *ref = text ? intern_locked(process, text) : 0;
    return !text || *ref;
}

static bool place_dimension(struct process *process, uint32_t number, shm_ref *ref)
{
    char key[sizeof "dim4294967295"];

    (void)snprintf(key, sizeof key, "dim%u", number);
    return place_text(process, key, ref);
}

/* Writes the descriptor, but does not publish it. */
static struct shm_metric *describe(struct process *process, const struct metric *metric)
{
    const struct key *key = &metric->entry.key;
    bool is_op = metric->kind == SHM_OP;
    bool is_kernel = metric->kind == SHM_KERNEL || is_op;
    uint8_t shape_count = is_kernel ? (uint8_t)(key->space - TABLE_KERNEL) : 0;
    uint32_t first_string = is_kernel ? REGISTRY_KERNEL_HEAD : 1;
    uint32_t all_strings = is_op ? shape_count : key->count - first_string;
    uint32_t kernel_labels = is_kernel ? (uint8_t)((key->space - TABLE_KERNEL) >> 8) : 0;
    shm_ref strings[3 * TELEM_MAX_KEYS];
    struct shm_metric head = {
        .next = process->header->metrics,
        .id = metric->id,
        .kind = (uint8_t)metric->kind,
        .flags = metric->flags & (process->settings.options.max_rows ? ~0U : ~ROW_FLAGS),
        .combine = metric->combine,
        .shape_count = shape_count,
        .string_count = (uint16_t)(all_strings - 2 * kernel_labels),
        .kernel_label_count = (uint16_t)kernel_labels,
    };
    bool placed = place_text(process, key->parts[0], &head.name) &&
                  place_text(process, metric->unit, &head.unit) &&
                  place_text(process, metric->help, &head.help) &&
                  place_text(process, is_kernel ? key->parts[1] : NULL, &head.precision);

    for (uint32_t i = 0; placed && i < all_strings; i++)
        placed = is_op ? place_dimension(process, i, &strings[i])
                       : place_text(process, key->parts[first_string + i], &strings[i]);

    /* Threads write a gauge in its descriptor, so gauges do not share cache lines. */
    size_t string_bytes = all_strings * sizeof *strings;
    size_t alignment = metric->kind == SHM_GAUGE ? SHM_CACHE_LINE : SHM_WORD;
    struct shm_metric *descriptor =
        placed ? space_alloc(process, sizeof head + string_bytes, alignment) : NULL;

    if (!descriptor) {
        space_refuse_names(process);
        return NULL;
    }
    *descriptor = head;
    memcpy(descriptor->strings, strings, string_bytes);
    return descriptor;
}

static void publish(struct process *process, struct shm_metric *descriptor)
{
    /* Release, both: neither a reader nor another thread may see the descriptor half made. */
    store_release(&process->header->metrics, space_ref(process, descriptor));
    store_release(&process->descriptors[descriptor->id], descriptor);
    process->placed_metrics = descriptor->id;
}

void registry_place_inherited(struct process *process)
{
    process->header->refusals = load_relaxed(&refusals);
    /* See registry_prepare(). */
    if (newest && !table_find(&newest->entry.key))
        table_add(&newest->entry);
    for (struct metric *metric = oldest; metric; metric = metric->next) {
        struct shm_metric *descriptor = describe(process, metric);

        if (!descriptor)
            return;
        publish(process, descriptor);
    }
}

static uint32_t refuse(struct process *process, enum shm_error cause)
{
    process_error(process, cause);
    return 0;
}

static bool claim_name(struct process *process, const char *text, enum shm_kind kind)
{
    struct key key = {TABLE_METRIC_NAME, 1, &text, 0};
    struct metric_name *name = table_hash(process, &key) ? table_find(&key) : NULL;

    if (name)
        return name->kind == kind || refuse(process, SHM_ERROR_KIND_CONFLICT);
    if (!(name = table_make(process, &key, sizeof *name)))
        return false;
    name->kind = kind;
    table_add(&name->entry);
    return true;
}

static bool is_too_long(const char *text)
{
    return text && strnlen(text, TELEM_MAX_STRING + 1) > TELEM_MAX_STRING;
}

/* Replaces `*text` with a private copy, for the sake of forks. */
static bool keep_text(struct process *process, const char **text)
{
    if (!*text)
        return true;

    size_t bytes = strlen(*text) + 1;
    char *copy = process_alloc(process, bytes);

    return copy && (*text = memcpy(copy, *text, bytes));
}

static uint8_t flags_of(enum shm_kind kind, const telem_metric_options *options)
{
    unsigned flags = options->higher_is_better ? SHM_HIGHER_IS_BETTER : 0;

    if (kind == SHM_COUNTER && options->saturating)
        flags |= SHM_SATURATING;
    if (kind == SHM_TIMER || (kind == SHM_COUNTER && options->by_span))
        flags |= SHM_HAS_SPAN_ROWS;
    return (uint8_t)(kind == SHM_KERNEL || kind == SHM_OP ? flags | ROW_FLAGS : flags);
}

static uint32_t add_metric(struct process *process, const struct key *key, enum shm_kind kind,
                           const telem_metric_options *options)
{
    uint32_t count = newest ? newest->id : 0;
    struct metric draft = {
        .entry.key = *key,
        .id = count + 1,
        .kind = kind,
        .flags = flags_of(kind, options),
        .combine = kind == SHM_GAUGE ? (uint8_t)options->combine : 0,
        .unit = options->unit && *options->unit ? options->unit : NULL,
        .help = options->help && *options->help ? options->help : NULL,
    };

    if (is_too_long(draft.unit) || is_too_long(draft.help))
        return refuse(process, SHM_ERROR_NAME_TOO_LONG);
    /* Ids may have no gap, so a fork that could not place what it inherited adds nothing. */
    if (count >= capacity || process->placed_metrics != count) {
        space_lacks(process, count >= capacity ? SHM_ERROR_TOO_MANY_METRICS : SHM_ERROR_NO_SPACE);
        space_refuse_names(process);
        return 0;
    }
    if (!reach_descriptor(process, draft.id)) {
        space_lacks(process, SHM_ERROR_NO_MEMORY);
        space_refuse_names(process);
        return 0;
    }
    /* The segment comes first: what does not fit there must cost no private memory. */
    if (!intern_locked(process, key->parts[0]) ||
        (key->space == TABLE_METRIC && !claim_name(process, key->parts[0], kind)))
        return 0;

    struct shm_metric *descriptor = describe(process, &draft);
    struct metric *metric = descriptor ? table_make(process, key, sizeof *metric) : NULL;

    if (!metric || !keep_text(process, &draft.unit) || !keep_text(process, &draft.help))
        return 0;
    draft.entry = metric->entry;
    *metric = draft;
    publish(process, descriptor);
    /* Release: a child forked just now must not find the metric half made. */
    store_release(newest ? &newest->next : &oldest, metric);
    newest = metric;
    table_add(&metric->entry);
    store_relaxed(&op_count, op_count + (kind == SHM_OP));
    return metric->id;
}

static uint32_t id_of(struct process *process, const struct metric *metric, enum shm_kind kind)
{
    return metric->kind == kind ? metric->id : refuse(process, SHM_ERROR_KIND_CONFLICT);
}

static uint32_t find_or_add(struct process *process, struct key *key, enum shm_kind kind,
                            const telem_metric_options *options)
{
    if (!key->parts[0] || !*key->parts[0])
        return refuse(process, SHM_ERROR_BAD_ARGUMENT);
    if (!table_hash(process, key))
        return 0;

    const struct metric *metric = table_find(key);

    if (metric)
        return id_of(process, metric, kind);
    /* Ops are registered unasked, so however many names they have, half is left to the others. */
    if (kind == SHM_OP && load_relaxed(&op_count) >= capacity / 2)
        return refuse(process, SHM_ERROR_TOO_MANY_METRICS);
    if (space_refuses_names(process) || !process_lock(process))
        return 0;
    metric = table_find(key);

    uint32_t id = metric ? id_of(process, metric, kind) : add_metric(process, key, kind, options);

    process_unlock(process);
    return id;
}

/* Inserts a label among the `count` that `pairs` holds in the order of their keys. */
static bool insert_label(const char **pairs, size_t count, telem_label label)
{
    const char **at = pairs + 2 * count;

    if (!label.key || !*label.key || !label.value)
        return false;
    for (; at > pairs; at -= 2) {
        int order = strcmp(at[-2], label.key);

        if (order == 0)
            return false;
        if (order < 0)
            break;
        at[0] = at[-2];
        at[1] = at[-1];
    }
    at[0] = label.key;
    at[1] = label.value;
    return true;
}

/* Fills in `options` from what the program gave, and `pairs` with its labels. */
static bool read_options(struct process *process, const telem_metric_options *given,
                         telem_metric_options *options, const char **pairs)
{
    *options = (telem_metric_options)TELEM_METRIC_OPTIONS_INIT;
    if (!given)
        return true;
    if (!IS_INITIALISED(given) || (unsigned)given->combine > TELEM_COMBINE_MIN)
        return refuse(process, SHM_ERROR_BAD_ARGUMENT);
    *options = *given;
    if (options->label_count > TELEM_MAX_KEYS)
        return refuse(process, SHM_ERROR_TOO_MANY_KEYS);
    for (size_t i = 0; i < options->label_count; i++) {
        if (!options->labels || !insert_label(pairs, i, options->labels[i]))
            return refuse(process, SHM_ERROR_BAD_ARGUMENT);
    }
    return true;
}

uint32_t registry_metric(struct process *process, enum shm_kind kind, const char *name,
                         const telem_metric_options *given)
{
    const char *parts[1 + 2 * TELEM_MAX_KEYS];
    telem_metric_options options;

    parts[0] = name;
    if (!read_options(process, given, &options, parts + 1))
        return 0;

    struct key key = {TABLE_METRIC, (uint32_t)(1 + 2 * options.label_count), parts, 0};

    return find_or_add(process, &key, kind, &options);
}

uint32_t registry_kernel(struct process *process, const char **parts, size_t shape_count,
                         size_t tuning_count, const telem_metric_options *given)
{
    size_t count = REGISTRY_KERNEL_HEAD + shape_count + tuning_count;
    telem_metric_options options;

    if (!read_options(process, given, &options, parts + count))
        return 0;

    struct key key = {kernel_space(shape_count, options.label_count, false),
                      (uint32_t)(count + 2 * options.label_count), parts, 0};

    return find_or_add(process, &key, SHM_KERNEL, &options);
}

uint32_t registry_op(struct process *process, const char *name, const char *dtype, size_t rank)
{
    static const telem_metric_options no_options = TELEM_METRIC_OPTIONS_INIT;
    const char *parts[REGISTRY_KERNEL_HEAD] = {name, dtype};
    struct key key = {kernel_space(rank, 0, true), REGISTRY_KERNEL_HEAD, parts, 0};

    return find_or_add(process, &key, SHM_OP, &no_options);
}

uint32_t registry_hand_out(struct process *process, uint32_t id)
{
    if (unlikely(!id)) {
        __atomic_fetch_or(&refusals, 1U << process_last_error, __ATOMIC_RELAXED);
        __atomic_fetch_or(&process->header->refusals, 1U << process_last_error, __ATOMIC_RELAXED);
    }
    return id;
}

size_t registry_labels(const struct process *process, uint32_t id, telem_label *labels)
{
    const struct shm_metric *descriptor = registry_descriptor(process, id);
    size_t count = descriptor ? descriptor->string_count / 2 : 0;

    for (size_t i = 0; i < count; i++) {
        const struct shm_string *key = space_at(process, descriptor->strings[2 * i]);
        const struct shm_string *value = space_at(process, descriptor->strings[2 * i + 1]);

        labels[i] = (telem_label){key->bytes, value->bytes};
    }
    return count;
}
