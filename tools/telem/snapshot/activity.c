#include <inttypes.h>

#include "model/detached.h"
#include "model/processes.h"
#include "snapshot/places.h"
#include "snapshot/sections.h"
#include "text/metric_columns.h"
#include "text/names.h"
#include "text/table.h"
#include "text/units.h"

enum { PATHS_SHOWN = 20 };
enum { LAST_FEW = 5, RANGES_SHOWN = 6, NAME_WIDTH = 60, NARROW_NAME_WIDTH = 48, NARROW = 92 };

struct event {
    uint64_t age_ns;
    uint64_t rank;
    const char *host;
    telem_launch_record launch;
    telem_submission submission;
};

#define AT(member) offsetof(struct event, member)

static void show_kernel(struct cell *cell, const void *value)
{
    const telem_launch_record *launch = value;

    name_metric(&cell->text, &(telem_metric){.name = launch->kernel,
                                             .precision = launch->precision,
                                             .labels = launch->labels,
                                             .label_count = launch->label_count});
}

static const struct column launch_columns[] = {
    {"LAST LAUNCHES", COLUMN_NAME, NULL, AT(launch), .cell = show_kernel},
    {"RANK", COLUMN_NUMBER, NULL, AT(rank), NULL, COLUMN_IF_KNOWN},
    {"HOST", COLUMN_NAME, NULL, AT(host), NULL, COLUMN_IF_KNOWN},
    {"AGO", COLUMN_DURATION, NULL, AT(age_ns)},
    {"TOOK", COLUMN_DURATION, NULL, AT(launch.duration_ns)},
    {"DEVICE", COLUMN_NUMBER, NULL, AT(launch.device), NULL, COLUMN_IF_KNOWN},
    {"STREAM", COLUMN_NUMBER, NULL, AT(launch.stream), NULL, COLUMN_IF_KNOWN},
    {"SHAPE", COLUMN_WORDS, NULL, AT(launch), .cell = cell_shape},
    {"TUNING", COLUMN_WORDS, NULL, AT(launch), .cell = cell_tuning},
};

static void show_submitter(struct cell *cell, const void *value)
{
    const telem_submission *submission = value;

    name_labels(&cell->text, submission->labels, submission->label_count);
    if (submission->label_count == 0)
        text_format(&cell->text, "thread %" PRIu32, submission->tid);
}

static void show_ranges(struct cell *cell, const void *value)
{
    const telem_submission *submission = value;

    for (size_t i = 0; i < submission->range_count && i < RANGES_SHOWN; i++)
        text_format(&cell->text, "%s%" PRIu64 "+%" PRIu64, i ? ", " : "",
                    submission->ranges[i].offset, submission->ranges[i].bytes);
    if (submission->range_count > RANGES_SHOWN)
        text_format(&cell->text, " and %zu more", submission->range_count - RANGES_SHOWN);
    if (submission->range_count == 0)
        text_add(&cell->text, "none");
}

static const struct column submission_columns[] = {
    {"LAST SUBMISSIONS", COLUMN_NAME, NULL, AT(submission), .cell = show_submitter},
    {"RANK", COLUMN_NUMBER, NULL, AT(rank), NULL, COLUMN_IF_KNOWN},
    {"HOST", COLUMN_NAME, NULL, AT(host), NULL, COLUMN_IF_KNOWN},
    {"AGO", COLUMN_DURATION, NULL, AT(age_ns)},
    {"RANGES (OFFSET+BYTES)", COLUMN_WORDS, NULL, AT(submission), .cell = show_ranges},
};

/* The snapshot's kernels, from which each name that is shown must be told. list_free_all() them. */
static struct list kernel_names(const telem_snapshot *snapshot, bool decorated)
{
    struct list names = {0};
    const telem_metric *metric;

    for (size_t i = 0; (metric = telem_snapshot_metric(snapshot, i)); i++) {
        struct text name = {0};

        if (metric->kind != TELEM_KIND_KERNEL)
            continue;
        name_metric(&name, decorated ? metric : &(telem_metric){.name = metric->name});
        list_add(&names, name.data);
    }
    return names;
}

static size_t first_shown(size_t count)
{
    return count > LAST_FEW ? count - LAST_FEW : 0;
}

/* `process` may be NULL. */
static struct event event_at(const telem_snapshot *snapshot, const telem_process *process,
                             uint64_t time_ns, uint64_t present_ns)
{
    bool tells_rank = process && telem_snapshot_summary(snapshot)->process_count > 1;

    /* Ages are the host's own, since another's clock may be far ahead. */
    if (process && process->joined.source)
        present_ns = process->now_ns;
    return (struct event){.age_ns = present_ns > time_ns ? present_ns - time_ns : 0,
                          .rank = tells_rank ? process->rank : TELEM_UNKNOWN,
                          .host = process ? shown_host(process) : NULL};
}

static void add_last_launches(struct text *out, const telem_snapshot *snapshot, uint64_t present_ns,
                              const struct style *style)
{
    size_t count = telem_snapshot_summary(snapshot)->launch_count;
    struct table table = TABLE_OF(launch_columns);
    struct list peers = count ? kernel_names(snapshot, true) : (struct list){0};

    table.peers = (const char *const *)peers.at;
    table.peer_count = peers.count;
    for (size_t i = first_shown(count); i < count; i++) {
        const telem_launch_record *launch = telem_snapshot_launch(snapshot, i);
        const telem_process *process = process_of(snapshot, launch->process_id, launch->pid);
        struct event event = event_at(snapshot, process, launch->time_ns, present_ns);

        event.launch = *launch;
        table_add_row(&table, &event);
    }
    table_finish(out, &table, style);
    list_free_all(&peers);
}

static void add_last_submissions(struct text *out, const telem_snapshot *snapshot,
                                 uint64_t present_ns, const struct style *style)
{
    size_t count = telem_snapshot_summary(snapshot)->submission_count;
    struct table table = TABLE_OF(submission_columns);

    for (size_t i = first_shown(count); i < count; i++) {
        const telem_submission *submission = telem_snapshot_submission(snapshot, i);
        const telem_process *process =
            process_of(snapshot, submission->process_id, submission->pid);
        struct event event = event_at(snapshot, process, submission->time_ns, present_ns);

        event.submission = *submission;
        table_add_row(&table, &event);
    }
    table_finish(out, &table, style);
}

struct lines {
    struct text *out;
    const telem_snapshot *snapshot;
    const struct style *style;
    size_t name_width;
    struct list kernels;
    struct text *shortened; /* for each of them */
};

static void add_kernel(const struct lines *lines, const char *lead, const char *kernel)
{
    size_t index = 0;

    while (index < lines->kernels.count && strcmp(lines->kernels.at[index], kernel) != 0)
        index++;
    text_add(lines->out, lead);
    name_shorten(lines->out, index < lines->kernels.count ? lines->shortened[index].data : kernel,
                 lines->name_width);
}

static const telem_open_span *span_at(const struct lines *lines, const struct place *place,
                                      size_t depth)
{
    return telem_snapshot_open_span(lines->snapshot, place->first_span + depth);
}

/* Of the thread's spans, the first that lies in the span which it has entered last; or else 0. */
static size_t find_entry(const struct lines *lines, const struct place *place)
{
    size_t depth = place->depth - 1;

    for (; depth > 0; depth--) {
        uint64_t parent = span_at(lines, place, depth)->parent;

        if (span_at(lines, place, depth)->path && parent != span_at(lines, place, depth - 1)->id)
            break;
    }
    return depth;
}

/* Appends " in step > forward" if the thread is in any span, and returns the innermost or NULL. */
static const telem_open_span *add_stack(const struct lines *lines, const struct place *place)
{
    if (!place->depth)
        return NULL;

    size_t first = find_entry(lines, place);
    const telem_open_span *span = span_at(lines, place, first);
    struct list names = open_span_names(span);

    for (size_t depth = first + 1; depth < place->depth; depth++) {
        span = span_at(lines, place, depth);
        list_add(&names, span->name ? span->name : "(mark)");
    }
    for (size_t i = 0; i < names.count; i++) {
        text_add(lines->out, i ? " > " : " in ");
        name_shorten(lines->out, names.at[i], lines->name_width);
    }
    free((void *)names.at);
    return span;
}

static void add_thread(const struct lines *lines, const struct place *place)
{
    const telem_thread *thread = place->thread;
    const telem_process *process = process_of(lines->snapshot, thread->process_id, thread->pid);
    struct text *out = lines->out;

    style_add(out, lines->style, COLOUR_BOLD, "%s", thread->name ? thread->name : "thread");
    text_add(out, " (");
    name_pid(out, process ? process : &(telem_process){.pid = thread->pid, .rank = TELEM_UNKNOWN});
    text_format(out, ", thread %" PRIu32 ")\n%s", thread->tid, place->depth ? " " : "");

    const telem_open_span *inner = add_stack(lines, place);
    if (inner) {
        text_format(out, ", %s", units_duration(inner->elapsed_ns).text);
        if (inner->site)
            style_add(out, lines->style, COLOUR_NONE, ", at %s", inner->site);
        text_add_char(out, '\n');
    }
    if (!thread->last_kernel)
        return;
    add_kernel(lines, "  last launched ", thread->last_kernel);
    if (thread->last_kernel_age_ns != TELEM_UNKNOWN)
        text_format(out, ", %s ago", units_duration(thread->last_kernel_age_ns).text);
    text_add_char(out, '\n');
}

static void add_crowd(const struct lines *lines, const struct place *place)
{
    text_format(lines->out, "and %s more %s", units_count(place->crowd).text,
                PLURAL(place->crowd, "thread", "threads"));
    add_stack(lines, place);
    if (place->thread->last_kernel)
        add_kernel(lines, " that last launched ", place->thread->last_kernel);
    text_add(lines->out, "; --json lists all\n");
}

static size_t name_width(const struct style *style)
{
    if (style->whole_names)
        return SIZE_MAX;
    return style->width && style->width < NARROW ? NARROW_NAME_WIDTH : NAME_WIDTH;
}

static void add_places(struct text *out, const telem_snapshot *snapshot,
                       const struct places *places, const struct style *style)
{
    struct lines lines = {out, snapshot, style, name_width(style), kernel_names(snapshot, false)};

    lines.shortened = memory_zeroed(lines.kernels.count, sizeof *lines.shortened);
    names_shorten(lines.shortened, (const char *const *)lines.kernels.at, lines.kernels.count,
                  lines.name_width);
    text_add_char(out, '\n');
    for (size_t i = 0; i < places->threads.count; i++)
        add_thread(&lines, places->threads.at[i]);
    for (size_t i = 0; i < places->crowds.count; i++)
        add_crowd(&lines, places->crowds.at[i]);
    for (size_t i = 0; i < lines.kernels.count; i++)
        text_free(&lines.shortened[i]);
    free(lines.shortened);
    list_free_all(&lines.kernels);
}

struct detached_line {
    telem_open_span oldest;
    uint64_t count;
    uint64_t rank;
    const char *host;
};

static void show_path(struct cell *cell, const void *span)
{
    open_span_spell(&cell->text, span);
}

static const struct column detached_columns[] = {
    {"DETACHED SPANS", COLUMN_NAME, NULL, offsetof(struct detached_line, oldest),
     .cell = show_path},
    {"OPEN", COLUMN_COUNT, NULL, offsetof(struct detached_line, count)},
    {"OLDEST", COLUMN_DURATION, NULL, offsetof(struct detached_line, oldest.elapsed_ns)},
    {"RANK", COLUMN_NUMBER, NULL, offsetof(struct detached_line, rank), NULL, COLUMN_IF_KNOWN},
    {"HOST", COLUMN_NAME, NULL, offsetof(struct detached_line, host), NULL, COLUMN_IF_KNOWN},
    {"PID", COLUMN_PID, NULL, offsetof(struct detached_line, oldest.pid)},
    {"SITE", COLUMN_NAME, NULL, offsetof(struct detached_line, oldest.site)},
};

static void add_detached(struct text *out, const telem_snapshot *snapshot,
                         const struct list *groups, const struct style *style)
{
    struct table table = TABLE_OF(detached_columns);
    uint64_t unlisted = detached_unlisted(snapshot);

    for (size_t i = 0; i < groups->count && i < PATHS_SHOWN; i++) {
        const struct detached_group *group = groups->at[i];
        const telem_process *process =
            process_of(snapshot, group->oldest->process_id, group->oldest->pid);

        table_add_row(&table, &(struct detached_line){*group->oldest, group->count,
                                                      process ? process->rank : TELEM_UNKNOWN,
                                                      process ? shown_host(process) : NULL});
    }
    table_finish(out, &table, style);
    if (groups->count > PATHS_SHOWN)
        text_format(out, "and %s more; --json lists all\n",
                    units_count(groups->count - PATHS_SHOWN).text);
    if (unlisted)
        text_format(out, "%s open %s not listed\n", units_count(unlisted).text,
                    PLURAL(unlisted, "span is", "spans are"));
}

void snapshot_activity(struct text *out, const telem_snapshot *snapshot, const struct style *style)
{
    struct places places = places_find(snapshot);
    struct list groups = detached_groups(snapshot);

    add_last_launches(out, snapshot, places.present_ns, style);
    add_last_submissions(out, snapshot, places.present_ns, style);
    if (places.threads.count)
        add_places(out, snapshot, &places, style);
    add_detached(out, snapshot, &groups, style);
    if (places.any_dead && (places.threads.count || groups.count))
        text_add(out, "(the moment of a death is not known, so these times run on to now)\n");
    list_free_all(&groups);
    list_free_all(&places.threads);
    list_free_all(&places.crowds);
}
