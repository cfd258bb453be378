#include "model/detached.h"

#include <string.h>

#include "base/keyed.h"
#include "model/record.h"

/* Parents from a damaged file can form a loop. */
enum { DEEPEST_PHASE = 64 };

static int oldest_first(const void *opaque_left, const void *opaque_right)
{
    const struct detached_group *left = *(const struct detached_group *const *)opaque_left;
    const struct detached_group *right = *(const struct detached_group *const *)opaque_right;

    if (left->oldest->elapsed_ns == right->oldest->elapsed_ns)
        return compare_numbers(left->oldest->path_depth, right->oldest->path_depth);
    return compare_numbers(right->oldest->elapsed_ns, left->oldest->elapsed_ns);
}

struct list detached_groups(const telem_snapshot *snapshot)
{
    struct keyed by_path = {0};
    struct list groups = {0};
    const telem_open_span *span;

    for (size_t i = 0; (span = telem_snapshot_open_span(snapshot, i)); i++) {
        if (!span->detached)
            continue;
        keyed_number(&by_path, span->pid);
        keyed_text(&by_path, span->process_id);
        keyed_text(&by_path, span->name);
        for (size_t depth = 0; depth < span->path_depth; depth++)
            keyed_text(&by_path, span->path[depth]);

        struct detached_group **group =
            (struct detached_group **)keyed_get(&by_path, sizeof(void *), NULL);
        if (!*group) {
            *group = memory_zeroed(1, sizeof **group);
            (*group)->oldest = span;
            list_add(&groups, *group);
        }
        (*group)->count++;
    }
    keyed_free(&by_path, NULL);
    list_sort(&groups, oldest_first);
    return groups;
}

uint64_t detached_unlisted(const telem_snapshot *snapshot)
{
    const telem_process *process;
    uint64_t count = 0;

    for (size_t i = 0; (process = telem_snapshot_process(snapshot, i)); i++)
        count = add_saturating(count, process->unlisted_spans);
    return count;
}

static const telem_open_span *oldest_child(const telem_snapshot *snapshot,
                                           const telem_open_span *parent)
{
    const telem_open_span *oldest = NULL;
    const telem_open_span *span;

    for (size_t i = 0; (span = telem_snapshot_open_span(snapshot, i)); i++) {
        if (span->parent != parent->id || span->pid != parent->pid)
            continue;
        if (span->process_id && parent->process_id &&
            strcmp(span->process_id, parent->process_id) != 0)
            continue;
        if (!oldest || span->start_ns < oldest->start_ns)
            oldest = span;
    }
    return oldest;
}

const telem_open_span *detached_phase(const telem_snapshot *snapshot, const telem_open_span *span)
{
    for (size_t depth = 0; depth < DEEPEST_PHASE; depth++) {
        const telem_open_span *child = oldest_child(snapshot, span);

        if (!child)
            break;
        span = child;
    }
    return span;
}

struct list open_span_names(const telem_open_span *span)
{
    const char *own = span->name ? span->name : "(mark)";
    struct list names = {0};

    if (!span->path && span->parent)
        list_add(&names, "(unknown span)");
    for (size_t depth = 0; span->path && depth < span->path_depth; depth++)
        list_add(&names, span->path[depth]);
    /* A mark is in no path. */
    if (!names.count || strcmp(names.at[names.count - 1], own) != 0)
        list_add(&names, own);
    return names;
}

void open_span_spell(struct text *out, const telem_open_span *span)
{
    struct list names = open_span_names(span);

    for (size_t i = 0; i < names.count; i++)
        text_format(out, "%s%s", i ? " > " : "", (const char *)names.at[i]);
    free((void *)names.at);
}
