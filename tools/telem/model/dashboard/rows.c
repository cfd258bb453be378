#include "model/dashboard/rows.h"

#include <ctype.h>
#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "model/detached.h"
#include "model/record.h"
#include "model/torch.h"

enum { MOST_LAUNCHES = 200 };

const char *const sort_names[SORT_KEYS] = {"time", "name", "rate", "count", "p99", "p50", "mean"};

struct making {
    struct rows rows;
    const struct board *board;
    const struct arrangement *arrangement;
};

static struct row *append(struct rows *rows)
{
    rows->items = memory_reserve(rows->items, &rows->capacity, rows->count + 1, sizeof(struct row));
    rows->items[rows->count] = (struct row){.index = rows->count};
    return &rows->items[rows->count++];
}

static void give_to(struct row *row, const struct board *board, const struct member *member)
{
    row->member = member;
    row->process = *member->process;
    row->state = board_state(board, member);
    row->of_copy = board->is_copy;
    row->now_ns = board_now_ns(board, member);
}

#define WORD_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

/* Past the namespaces at the start of `text` that `part` does not spell out. */
static const char *skip_namespaces(const char *text, const char *part, size_t length)
{
    for (;;) {
        size_t word = strspn(text, WORD_LETTERS);

        if (word == 0 || strncmp(text + word, "::", 2) != 0)
            return text;
        if (strncasecmp(text, part, word + 2 < length ? word + 2 : length) == 0)
            return text;
        text += word + 2;
    }
}

/* Where a match of `part` in `text` ends, or NULL. A short name may lack spaces and namespaces. */
static const char *match_end(const char *text, const char *part, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        if (part[i] == ' ')
            continue;
        text += strspn(text, " ");
        if (i > 0 && !strchr(WORD_LETTERS, part[i - 1]))
            text = skip_namespaces(text, part + i, length - i);
        if (tolower((unsigned char)*text) != tolower((unsigned char)part[i]))
            return NULL;
        text++;
    }
    return text;
}

static const char *after_part(const char *text, const char *part, size_t length)
{
    size_t text_length = strlen(text);

    for (size_t start = 0; start <= text_length; start++) {
        const char *end = match_end(text + start, part, length);

        if (end)
            return end;
    }
    return NULL;
}

/* An ellipsis in the filter stands for anything. Both kinds have three bytes. */
static bool contains(const char *text, const char *filter)
{
    for (;;) {
        const char *gap = strstr(filter, "\u2026");

        if (!gap)
            gap = strstr(filter, "...");
        text = after_part(text, filter, gap ? (size_t)(gap - filter) : strlen(filter));
        if (!text || !gap)
            return text != NULL;
        filter = gap + strlen("...");
    }
}

static bool passes(const char *filter, const char *text)
{
    return text && (contains(text, filter) || fnmatch(filter, text, FNM_CASEFOLD) == 0);
}

/* A new row that is named after `metric`, or NULL if the filter hides it. */
static struct row *add(struct making *making, const telem_metric *metric,
                       const struct member *member)
{
    const char *filter = making->arrangement->filter;
    struct text title = {0};

    text_add(&title, "");
    making->arrangement->spell(&title, metric);
    making->rows.unfiltered_count++;
    if (filter && !passes(filter, title.data) && !passes(filter, metric->name) &&
        !passes(filter, metric->precision)) {
        text_free(&title);
        return NULL;
    }
    struct row *row = append(&making->rows);
    row->title = title.data;
    if (member)
        give_to(row, making->board, member);
    return row;
}

static double known_or_nan(uint64_t value)
{
    return value == TELEM_UNKNOWN ? NAN : (double)value;
}

/* The highest comes first. Metrics that lack the figure tie, and so stay in the order of names. */
static double order_of(const struct row *row, enum sort sort)
{
    const struct figures *figures = &row->figures;
    const telem_metric *metric = &figures->metric;
    const double orders[SORT_KEYS] = {
        [SORT_TIME] = metric->kind >= TELEM_KIND_TIMER ? known_or_nan(figures->timed_ns) : NAN,
        [SORT_RATE] = figures->rate,
        [SORT_COUNT] = metric->kind == TELEM_KIND_GAUGE     ? metric->level
                       : metric->kind == TELEM_KIND_COUNTER ? (double)metric->value
                                                            : (double)metric->count,
        [SORT_P99] = known_or_nan(figures->p99_ns),
        [SORT_P50] = known_or_nan(figures->p50_ns),
        [SORT_MEAN] = known_or_nan(figures->mean_ns),
    };

    return isnan(orders[sort]) ? -INFINITY : orders[sort];
}

static void add_rates(struct row *row, const struct board *board)
{
    const telem_metric *metric = &row->figures.metric;
    bool gauge = metric->kind == TELEM_KIND_GAUGE;
    struct point point = board_point(board, board->history, row->key, gauge, row->trend);

    if (board->is_copy)
        point = board_copy_point(board->figures, &metric->tally);
    row->figures.rate = gauge || row->figures.saturated ? NAN : point.value;
}

static void add_metrics(struct making *making, telem_kind kind)
{
    const struct board *board = making->board;
    bool stretched = board->choice.from_ns && !making->arrangement->whole_lives;
    const telem_metric *found;
    double total_ns = 0;

    making->rows.own_buckets = stretched;
    for (size_t i = 0; (found = telem_snapshot_metric(board->figures, i)); i++) {
        if (found->kind != kind || !torch_wants_row(found))
            continue;
        telem_metric metric = *found;
        uint64_t key = period_key(found);
        if (stretched && !period_find(&board->stretch, key))
            continue;
        if (stretched)
            metric.total_ns = period_find(&board->stretch, key)->total_ns;
        total_ns += (double)metric.total_ns;

        struct row *row = add(making, found, NULL);
        if (!row)
            continue;
        if (stretched)
            period_figures(&board->stretch, key, &metric);
        row->key = key;
        row->figures = figures_of(board->figures, &metric);
        if (making->arrangement->sort == SORT_RATE)
            add_rates(row, board);
        row->order = order_of(row, making->arrangement->sort);
    }
    for (size_t i = 0; i < making->rows.count; i++)
        making->rows.items[i].portion =
            (double)making->rows.items[i].figures.metric.total_ns / total_ns;
}

/* They are most of a row's cost, so they come after the sort unless it needs them. */
static void add_rates_of_shown(struct making *making)
{
    size_t most = making->arrangement->most_shown;

    if (making->arrangement->sort == SORT_RATE)
        return;
    for (size_t i = 0; i < making->rows.count && (most == 0 || i < most); i++)
        add_rates(&making->rows.items[i], making->board);
}

static void add_changes(struct making *making)
{
    const struct board *board = making->board;
    const telem_metric *metric;
    struct change change;

    for (size_t i = 0; (metric = telem_snapshot_metric(board->figures, i)); i++) {
        if (!torch_wants_row(metric) || !change_of(&change, board, metric))
            continue;

        struct row *row = add(making, metric, NULL);
        if (!row)
            continue;
        row->key = period_key(metric);
        row->change = change;
        row->order = change.weight;
    }
}

static void add_launches(struct making *making, const struct member *member)
{
    const telem_snapshot *zero = member_life_at(member, MARK_ZERO);
    uint64_t zero_ns = zero ? telem_snapshot_process(zero, 0)->now_ns : 0;
    size_t most = making->rows.count + MOST_LAUNCHES;

    for (size_t left = telem_snapshot_summary(member->life)->launch_count;
         left > 0 && making->rows.count < most; left--) {
        const telem_launch_record *launch = telem_snapshot_launch(member->life, left - 1);
        telem_metric kernel = {TELEM_KIND_KERNEL, launch->kernel, launch->labels,
                               launch->label_count, launch->precision};
        struct row *row = launch->time_ns >= zero_ns ? add(making, &kernel, member) : NULL;

        if (row) {
            row->launch = *launch;
            row->order = (double)launch->time_ns;
        }
    }
}

/* A row for each path, which stands for its oldest span. */
static void add_detached_spans(struct making *making, const struct member *member)
{
    struct list groups = detached_groups(member->life);
    struct text name = {0};

    for (size_t i = 0; i < groups.count; i++) {
        const struct detached_group *group = groups.at[i];

        text_clear(&name);
        open_span_spell(&name, group->oldest);
        if (group->count > 1)
            text_format(&name, " (oldest of %zu)", group->count);

        struct row *row = add(making, &(telem_metric){TELEM_KIND_TIMER, name.data}, member);
        if (row)
            row->span = *group->oldest;
    }
    text_free(&name);
    list_free_all(&groups);
}

static void add_spans(struct making *making, const struct member *member)
{
    const telem_open_span *span;

    for (size_t i = 0; (span = telem_snapshot_open_span(member->life, i)); i++) {
        telem_metric timer = {TELEM_KIND_TIMER, span->name ? span->name : "-"};
        struct row *row = span->detached ? NULL : add(making, &timer, member);

        if (row)
            row->span = *span;
    }
    add_detached_spans(making, member);
}

/* Process by process: each rank may call a device of its own "0". */
static void add_devices(struct making *making, const struct member *member)
{
    const struct board *board = making->board;
    bool is_present = !board->is_copy && !board->choice.from_ns;
    const telem_metric *busy;

    /* Its device is now another's, or nobody's. */
    if (is_present && (!member_runs(member) || member->process->joined.stale) && !board->chosen &&
        board->states[TELEM_STATE_RUNNING] > 0)
        return;
    for (size_t i = 0;
         (busy = telem_snapshot_metric(member->life, i)) && busy->kind == TELEM_KIND_COUNTER; i++) {
        if (!metric_is_busy_time(busy))
            continue;
        const char *device = metric_label(busy, "device");
        const telem_metric *in_flight = telem_snapshot_find(
            member->life, TELEM_KIND_GAUGE, "launches_in_flight", busy->labels, busy->label_count);
        struct row *row =
            add(making, &(telem_metric){TELEM_KIND_COUNTER, device ? device : "-"}, member);

        if (!row)
            continue;
        row->key = period_key(busy);
        row->share = board_point(board, member_history(member), row->key, false, row->trend).share;
        if (board->is_copy)
            row->share =
                board_copy_point(member->life, &(telem_tally){.total_ns = busy->value}).share;
        row->share = row->share > 1 ? 1 : row->share;
        row->in_flight = in_flight && !board->choice.from_ns ? in_flight->level : NAN;
        for (size_t j = 0; j < HISTORY_RECENT; j++)
            row->trend[j].value = row->trend[j].share;
    }
}

static void add_spreads(struct making *making)
{
    const struct verdicts *verdicts = &making->board->verdicts;

    for (size_t i = 0; i < verdicts->spread_count; i++) {
        struct row *row = add(making, verdicts->spreads[i].timer, NULL);

        if (row)
            row->spread = verdicts->spreads[i];
    }
}

static void add_processes(struct rows *rows, const struct board *board)
{
    for (size_t i = 0; i < board->listed_count; i++) {
        struct row *row = append(rows);

        give_to(row, board, board->listed[i]);
        row->position = position_of(row->member->life);
        row->odd = board_is_odd(board, row->member);
    }
    rows->unfiltered_count = rows->count;
}

static int compare_rows(const void *left, const void *right, void *reversed)
{
    const struct row *first = *(bool *)reversed ? right : left;
    const struct row *second = *(bool *)reversed ? left : right;

    if (first->order != second->order)
        return first->order > second->order ? -1 : 1;
    return compare_numbers(first->index, second->index);
}

static void sort(struct rows *rows, bool reversed)
{
    if (rows->count > 0)
        qsort_r(rows->items, rows->count, sizeof(struct row), compare_rows, &reversed);
}

struct rows rows_of(const struct board *board, enum section section,
                    const struct arrangement *arrangement)
{
    struct making making = {.board = board, .arrangement = arrangement};

    if (section <= SECTION_KERNELS)
        add_metrics(&making, (telem_kind)section);
    else if (section == SECTION_PROCESSES)
        add_processes(&making.rows, board);
    else if (section == SECTION_SPREAD)
        add_spreads(&making);
    else if (section == SECTION_CHANGES)
        add_changes(&making);
    for (size_t i = 0; i < board->shown_count; i++) {
        if (section == SECTION_LAUNCHES)
            add_launches(&making, board->shown[i]);
        else if (section == SECTION_SPANS)
            add_spans(&making, board->shown[i]);
        else if (section == SECTION_DEVICES)
            add_devices(&making, board->shown[i]);
    }
    sort(&making.rows, section <= SECTION_KERNELS && arrangement->reversed);
    if (section <= SECTION_KERNELS)
        add_rates_of_shown(&making);
    while (section == SECTION_LAUNCHES && making.rows.count > MOST_LAUNCHES)
        free(making.rows.items[--making.rows.count].title);
    return making.rows;
}

struct rows rows_of_metric(const telem_snapshot *figures, const struct row *of,
                           enum section section)
{
    const telem_metric *metric = telem_snapshot_lookup(figures, &of->figures.metric);
    telem_by by = section == SECTION_SHAPES  ? TELEM_BY_SHAPE
                  : section == SECTION_PATHS ? TELEM_BY_SPAN
                                             : TELEM_BY_SITE;
    struct rows rows = {0};

    if (!metric)
        return rows;

    struct figures *parts = figures_of_rows(figures, metric, by, &rows.unfiltered_count);
    /* A program that is not Python's has only the null row by site. */
    if (by == TELEM_BY_SITE && rows.unfiltered_count > 0 && !parts[0].row->site)
        rows.unfiltered_count = 0;
    while (rows.count < rows.unfiltered_count) {
        const telem_metric *part = &parts[rows.count].metric;
        struct row *row = append(&rows);

        row->figures = parts[row->index];
        row->portion = metric->kind == TELEM_KIND_COUNTER
                           ? (double)part->value / (double)metric->value
                       : metric->total_ns ? (double)part->total_ns / (double)metric->total_ns
                                          : (double)part->count / (double)metric->count;
    }
    free(parts);
    return rows;
}

const struct row *rows_find(const struct rows *rows, uint64_t key)
{
    for (size_t i = 0; key && i < rows->count; i++)
        if (rows->items[i].key == key)
            return &rows->items[i];
    return NULL;
}

void rows_free(struct rows *rows)
{
    for (size_t i = 0; i < rows->count; i++) {
        free(rows->items[i].title);
        if (rows->own_buckets)
            free((void *)rows->items[i].figures.metric.buckets);
    }
    free(rows->items);
    *rows = (struct rows){0};
}
