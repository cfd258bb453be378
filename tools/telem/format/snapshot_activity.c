#include <inttypes.h>

#include "format/names.h"
#include "format/snapshot.h"
#include "format/table.h"
#include "format/units.h"

enum { LAST_FEW = 5, RANGES_SHOWN = 6, NAME_WIDTH = 60 };

static const struct column launch_columns[] = {
    {"LAST LAUNCHES", COLUMN_NAME}, {"AGO", COLUMN_RIGHT},    {"TOOK", COLUMN_RIGHT},
    {"DEVICE", COLUMN_RIGHT},       {"STREAM", COLUMN_RIGHT}, {"SHAPE", COLUMN_LEFT},
    {"TUNING", COLUMN_LEFT},
};

static const struct column submission_columns[] = {
    {"LAST SUBMISSIONS", COLUMN_NAME},
    {"AGO", COLUMN_RIGHT},
    {"RANGES (OFFSET+BYTES)", COLUMN_LEFT},
};

static size_t first_of_last_few(size_t count)
{
    return count > LAST_FEW ? count - LAST_FEW : 0;
}

/* The moment of reading or, if all processes have exited, of the last exit. */
static uint64_t present_ns(const telem_snapshot *snapshot)
{
    uint64_t latest = 0;

    for (size_t i = 0; telem_snapshot_process(snapshot, i); i++) {
        uint64_t now = telem_snapshot_process(snapshot, i)->now_ns;

        if (now != TELEM_UNKNOWN && now > latest)
            latest = now;
    }
    return latest;
}

static void add_age(struct table *table, const telem_snapshot *snapshot, uint64_t time_ns)
{
    uint64_t now = present_ns(snapshot);

    table_add(table, units_duration(now > time_ns ? now - time_ns : 0).text);
}

static void add_if_known(struct table *table, uint64_t number)
{
    if (number == TELEM_UNKNOWN)
        table_add(table, NULL);
    else
        table_format(table, "%" PRIu64, number);
}

static void move_to_cell(struct table *table, struct text *cell)
{
    table_add(table, text_string(cell));
    text_free(cell);
}

static void add_launches(struct text *out, const telem_snapshot *snapshot,
                         const struct style *style)
{
    size_t count = telem_snapshot_summary(snapshot)->launch_count;
    struct table table = TABLE_OF(launch_columns);
    struct text cell = {0};

    for (size_t i = first_of_last_few(count); i < count; i++) {
        const telem_launch_record *launch = telem_snapshot_launch(snapshot, i);

        name_metric(&cell, &(telem_metric){.name = launch->kernel, .precision = launch->precision});
        move_to_cell(&table, &cell);
        add_age(&table, snapshot, launch->time_ns);
        table_add(&table, units_duration(launch->duration_ns).text);
        add_if_known(&table, launch->device);
        add_if_known(&table, launch->stream);
        name_values(&cell, launch->shape, launch->shape_count);
        move_to_cell(&table, &cell);
        name_values(&cell, launch->tuning, launch->tuning_count);
        move_to_cell(&table, &cell);
    }
    table_finish(out, &table, style);
}

static void add_ranges(struct text *cell, const telem_submission *submission)
{
    for (size_t i = 0; i < submission->range_count && i < RANGES_SHOWN; i++)
        text_format(cell, "%s%" PRIu64 "+%" PRIu64, i ? ", " : "", submission->ranges[i].offset,
                    submission->ranges[i].bytes);
    if (submission->range_count > RANGES_SHOWN)
        text_format(cell, " and %zu more", submission->range_count - RANGES_SHOWN);
    if (submission->range_count == 0)
        text_add(cell, "none");
}

static void add_submissions(struct text *out, const telem_snapshot *snapshot,
                            const struct style *style)
{
    size_t count = telem_snapshot_summary(snapshot)->submission_count;
    struct table table = TABLE_OF(submission_columns);
    struct text cell = {0};

    for (size_t i = first_of_last_few(count); i < count; i++) {
        const telem_submission *submission = telem_snapshot_submission(snapshot, i);

        name_labels(&cell, submission->labels, submission->label_count);
        if (submission->label_count == 0)
            text_format(&cell, "thread %" PRIu32, submission->tid);
        move_to_cell(&table, &cell);
        add_age(&table, snapshot, submission->time_ns);
        add_ranges(&cell, submission);
        move_to_cell(&table, &cell);
    }
    table_finish(out, &table, style);
}

/* Appends the stack that starts at `index`, if it is this thread's. Returns the index after it. */
static size_t add_stack(struct text *out, const telem_snapshot *snapshot,
                        const telem_thread *thread, size_t index)
{
    const telem_open_span *inner = NULL;

    for (;; index++) {
        const telem_open_span *span = telem_snapshot_open_span(snapshot, index);

        if (!span || span->pid != thread->pid || span->tid != thread->tid ||
            (inner && span->depth <= inner->depth))
            break;
        text_add(out, inner ? " > " : "  in ");
        name_shorten(out, span->name ? span->name : "(mark)", NAME_WIDTH);
        inner = span;
    }
    if (inner)
        text_format(out, ", %s\n", units_duration(inner->elapsed_ns).text);
    return index;
}

static bool all_exited(const telem_snapshot *snapshot)
{
    for (size_t i = 0; telem_snapshot_process(snapshot, i); i++)
        if (telem_snapshot_process(snapshot, i)->state != TELEM_STATE_EXITED)
            return false;
    return true;
}

static void add_thread(struct text *out, const telem_thread *thread, const struct text *stack,
                       const struct style *style)
{
    style_add(out, style, COLOUR_BOLD, "%s", thread->name ? thread->name : "thread");
    text_format(out, " (pid %" PRIu32 ", thread %" PRIu32 ")\n%s", thread->pid, thread->tid,
                text_string(stack));
    if (!thread->last_kernel)
        return;
    text_add(out, "  last launched ");
    name_shorten(out, thread->last_kernel, NAME_WIDTH);
    if (thread->last_kernel_age_ns != TELEM_UNKNOWN)
        text_format(out, ", %s ago", units_duration(thread->last_kernel_age_ns).text);
    text_add_char(out, '\n');
}

/* Threads and open spans come in the same order, so one pass pairs them. */
static void add_threads(struct text *out, const telem_snapshot *snapshot, const struct style *style)
{
    bool finished = all_exited(snapshot);
    struct text stack = {0};
    size_t start = out->length;
    size_t next_span = 0;

    for (size_t i = 0; telem_snapshot_thread(snapshot, i); i++) {
        const telem_thread *thread = telem_snapshot_thread(snapshot, i);

        text_clear(&stack);
        next_span = add_stack(&stack, snapshot, thread, next_span);
        if (!stack.length && (finished || !thread->last_kernel))
            continue;
        if (out->length == start)
            text_add_char(out, '\n');
        add_thread(out, thread, &stack, style);
    }
    text_free(&stack);
}

void snapshot_activity(struct text *out, const telem_snapshot *snapshot, const struct style *style)
{
    add_launches(out, snapshot, style);
    add_submissions(out, snapshot, style);
    add_threads(out, snapshot, style);
}
