#include "gate/explanation.h"

#include <math.h>

#include "gate/moved_lines.h"
#include "model/figures.h"
#include "model/record.h"
#include "model/rules/coverage.h"
#include "text/names.h"

#define SHARE_TO_NAME 0.8L
enum { MOST_NAMED = 3 };

struct part {
    struct text name;
    long double amount;
    bool tells;           /* it has a path, a shape or a site, or names a kernel */
    const telem_row *row; /* the first of its name */
    long double of_side[2];
};

struct explanation {
    const struct figure *figure;
    telem_by by;
    struct keyed parts;
    struct text name;
    bool lacks_rows;
    size_t side; /* that is being added */
};

static uint64_t amount_of(const telem_row *row, const struct figure *figure)
{
    if (figure->kind == FIGURE_VALUE)
        return row->value;
    return figure->kind == FIGURE_COUNT ? row->count : row->total_ns;
}

static void add_rows(struct explanation *explanation, const telem_metric *metric,
                     long double weight)
{
    const struct figure *figure = explanation->figure;
    const telem_rows *rows = &metric->by[explanation->by];
    bool names_kernel = telem_breakdown_of(explanation->by)->has_shape && !figure->name;

    if (!rows->at) {
        explanation->lacks_rows |= metric->value || metric->count;
        return;
    }
    for (size_t i = 0; i < rows->count; i++) {
        const telem_row *row = &rows->at[i];
        bool added;

        if (!coverage_takes_row(figure, metric, row, explanation->by) ||
            (explanation->by == TELEM_BY_SITE && !row->site))
            continue;
        text_clear(&explanation->name);
        if (names_kernel)
            text_format(&explanation->name, "%s%s", metric->name, row->shape_count ? " " : "");
        if (!names_kernel || row->shape_count)
            name_row(&explanation->name, row, explanation->by);
        keyed_text(&explanation->parts, explanation->name.data);

        struct part *part = keyed_get(&explanation->parts, sizeof *part, &added);

        if (added) {
            text_add(&part->name, explanation->name.data);
            part->row = row;
        }
        part->of_side[explanation->side] += fabsl(weight) * amount_of(row, figure);
        part->amount += weight * amount_of(row, figure);
        part->tells = names_kernel || row->depth || row->shape_count || row->site;
    }
}

static int largest_first(const void *left, const void *right)
{
    const struct part *a = *(struct part *const *)left;
    const struct part *b = *(struct part *const *)right;

    if (a->amount != b->amount)
        return a->amount < b->amount ? 1 : -1;
    return strcmp(a->name.data, b->name.data);
}

static void release_part(void *part)
{
    text_free(&((struct part *)part)->name);
}

/* How many of the parts, largest first, make up most of the rise. */
static size_t count_needed(struct part *const *parts, size_t count)
{
    long double wanted = 0;
    size_t needed = 0;

    for (size_t i = 0; i < count && parts[i]->amount > 0; i++)
        wanted += SHARE_TO_NAME * parts[i]->amount;
    for (; wanted > 0 && needed < count; needed++)
        wanted -= parts[needed]->amount;
    return needed;
}

/* Names the fewest parts that make up most of the rise. */
static void name_largest(struct text *out, struct explanation *explanation)
{
    size_t count = keyed_count(&explanation->parts);
    struct part **parts = (struct part **)keyed_sorted(&explanation->parts, largest_first);
    bool says_nothing = explanation->lacks_rows || (count == 1 && !parts[0]->tells);
    size_t needed = says_nothing ? 0 : count_needed(parts, count);

    if (needed && out->length)
        text_add(out, ", ");
    for (size_t i = 0; i < needed && i < MOST_NAMED; i++)
        text_format(out, "%s%s", i ? " and " : "", parts[i]->name.data);
    if (needed > MOST_NAMED)
        text_format(out, " and %zu more", needed - MOST_NAMED);
    free((void *)parts);
}

static long double sum_of(struct explanation *explanation)
{
    struct part **parts = (struct part **)keyed_sorted(&explanation->parts, largest_first);
    long double sum = 0;

    for (size_t i = 0; i < keyed_count(&explanation->parts); i++)
        sum += parts[i]->amount;
    free((void *)parts);
    return sum;
}

/* A site names its spans too. So sites take the place of spans, if they account for as much. */
static void name_and_release(struct text *out, struct explanation by[TELEM_BREAKDOWNS])
{
    long double in_spans = sum_of(&by[TELEM_BY_SPAN]);
    long double without_site = fabsl(in_spans - sum_of(&by[TELEM_BY_SITE]));
    bool sites_tell =
        !by[TELEM_BY_SITE].lacks_rows && without_site < (1 - SHARE_TO_NAME) * in_spans;

    name_largest(out, &by[TELEM_BY_SHAPE]);
    name_largest(out, &by[sites_tell ? TELEM_BY_SITE : TELEM_BY_SPAN]);
    for (size_t i = 0; i < TELEM_BREAKDOWNS; i++) {
        keyed_free(&by[i].parts, release_part);
        text_free(&by[i].name);
    }
}

static size_t file_length(const char *site)
{
    const char *colon = strrchr(site, ':');

    return colon ? (size_t)(colon - site) : strlen(site);
}

static long line_of(const char *site)
{
    size_t length = file_length(site);

    return site[length] ? labs(strtol(site + length + 1, NULL, 10) % INT32_MAX) : 0;
}

static int compare_files_and_paths(const struct part *left, const struct part *right)
{
    telem_row paths[] = {*left->row, *right->row};
    size_t length = file_length(left->row->site);
    int order = compare_numbers(length, file_length(right->row->site));

    paths[0].site = paths[1].site = NULL;
    if (!order)
        order = memcmp(left->row->site, right->row->site, length);
    return order ? order : telem_row_compare(&paths[0], &paths[1]);
}

static int by_line(const void *left_item, const void *right_item)
{
    const struct part *left = *(struct part *const *)left_item;
    const struct part *right = *(struct part *const *)right_item;
    int order = compare_files_and_paths(left, right);

    return order ? order
                 : compare_numbers((uint64_t)line_of(left->row->site),
                                   (uint64_t)line_of(right->row->site));
}

static void compare_in_one_file(struct part *const *parts, size_t count, int worse)
{
    struct line_amounts *lines = memory_zeroed(count, sizeof *lines);

    for (size_t i = 0; i < count; i++)
        lines[i] = (struct line_amounts){line_of(parts[i]->row->site), parts[i]->of_side[BASE],
                                         parts[i]->of_side[NEXT], 0};
    moved_lines_compare(lines, count);
    for (size_t i = 0; i < count; i++)
        parts[i]->amount = worse * lines[i].change;
    free(lines);
}

/* Otherwise a line that has only moved would get the blame for all that it does. */
static void allow_for_moved_lines(struct explanation *sites, int worse)
{
    size_t count = keyed_count(&sites->parts);
    struct part **parts = (struct part **)keyed_sorted(&sites->parts, by_line);
    size_t first = 0;

    for (size_t end = 1; end <= count; end++) {
        if (end < count && compare_files_and_paths(parts[first], parts[end]) == 0)
            continue;
        compare_in_one_file(parts + first, end - first, worse);
        first = end;
    }
    free((void *)parts);
}

/* Adds the side's mean of each row, times `sign`. */
static void add_side(struct explanation *explanation, const struct series *series, size_t side,
                     int sign)
{
    const struct samples *samples = series->benchmark->sides[side];

    explanation->side = side;
    for (size_t i = 0; i < samples->count; i++) {
        const struct sample *sample = &samples->at[i];
        const telem_metric *metric = telem_snapshot_lookup(sample->snapshot, series->metric);

        if (metric)
            add_rows(explanation, metric,
                     sign / sample_divisor(sample, explanation->figure, metric) / samples->count);
    }
}

void explain_change(struct text *out, const struct series *series, int worse)
{
    struct figure total = series->figure;
    struct explanation explanations[TELEM_BREAKDOWNS];

    if (!series->metric || series->extra)
        return;
    if (total.kind == FIGURE_MEAN)
        total.kind = FIGURE_TOTAL;
    for (telem_by by = 0; by < TELEM_BREAKDOWNS; by++) {
        explanations[by] = (struct explanation){.figure = &total, .by = by};
        add_side(&explanations[by], series, BASE, -worse);
        add_side(&explanations[by], series, NEXT, worse);
    }
    allow_for_moved_lines(&explanations[TELEM_BY_SITE], worse);
    name_and_release(out, explanations);
}

static void add_covered(struct explanation *explanation, const struct list *covered)
{
    const telem_breakdown *breakdown = telem_breakdown_of(explanation->by);

    /* Rows that do not know their span say nothing of what lay in one. */
    if (!breakdown->has_path && figure_is_by_span(explanation->figure))
        return;
    for (size_t i = 0; i < covered->count; i++)
        if (breakdown->has_shape || !coverage_asks_for_shape(explanation->figure, covered->at[i]))
            add_rows(explanation, covered->at[i], 1);
}

void explain_total(struct text *out, const struct figure *figure, struct sample *sample)
{
    if (figure_is_of_run(figure) || figure->kind > FIGURE_TOTAL)
        return;

    struct list covered = coverage_metrics(figure, sample);
    struct explanation explanations[TELEM_BREAKDOWNS];

    for (telem_by by = 0; by < TELEM_BREAKDOWNS; by++) {
        explanations[by] = (struct explanation){.figure = figure, .by = by};
        add_covered(&explanations[by], &covered);
    }
    name_and_release(out, explanations);
    free(covered.at);
}

bool explanation_names_sites(const struct text *explanation)
{
    return explanation->length && strncmp(explanation->data, "at ", strlen("at ")) == 0;
}
