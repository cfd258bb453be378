#include "text/spread.h"

#include "base/json.h"
#include "text/names.h"
#include "text/rank_set.h"
#include "text/table.h"
#include "text/units.h"

static void show_timer(struct cell *cell, const void *timer)
{
    name_metric(&cell->text, *(const telem_metric *const *)timer);
}

static void write_timer(struct text *out, const void *value)
{
    const telem_metric *timer = *(const telem_metric *const *)value;

    json_text(out, NULL, timer->name);
    json_labels(out, "labels", timer->labels, timer->label_count);
}

static void show_outliers(struct cell *cell, const void *value)
{
    const struct spread *spread = value;

    if (!spread->outlier)
        return;
    name_ranks(&cell->text, &spread->outliers);
    text_format(&cell->text, ": %s", units_duration(spread->outlier_ns).text);
    cell->colour = spread->is_slow ? COLOUR_YELLOW : COLOUR_NONE;
}

static void write_outliers(struct text *out, const void *value)
{
    const struct spread *spread = value;

    if (spread->outlier) {
        json_begin(out, NULL);
        rank_json(out, spread->outlier);
        json_uint(out, "mean_ns", spread->outlier_ns);
        json_end(out);
    } else {
        json_raw(out, NULL, "null");
    }
    ranks_json(out, "outliers", &spread->outliers);
}

#define AT(member) offsetof(struct spread, member)

const struct column spread_column_list[] = {
    {"TIMER", COLUMN_NAME, "name", AT(timer), .cell = show_timer, write_timer},
    {"RANKS", COLUMN_NUMBER, "ranks", AT(count), "those that have samples of the timer"},
    {" LOWEST", COLUMN_DURATION, "lowest_ns", AT(lowest_ns), "the lowest of their means"},
    {" MEDIAN", COLUMN_DURATION, "median_ns", AT(median_ns)},
    {"HIGHEST", COLUMN_DURATION, "highest_ns", AT(highest_ns)},
    {"STANDS OUT", COLUMN_LEFT, "outlier", 0,
     "the ranks that are clearly apart from the others, with the farthest one's mean",
     .cell = show_outliers, write_outliers},
};

const struct columns spread_columns = COLUMNS("Ranks", spread_column_list);

void spread_text(struct text *out, const struct verdicts *verdicts, const struct style *style)
{
    struct table table = table_of(&spread_columns, 0);

    table.heading = "MEAN BY RANK";
    for (size_t i = 0; i < verdicts->spread_count; i++)
        table_add_row(&table, &verdicts->spreads[i]);
    table_finish(out, &table, style);
    if (verdicts->spread_count > 0 && verdicts->count > 1) {
        style_add(out, style, COLOUR_DIM, "(of %s)", verdicts->spreads_job);
        text_add_char(out, '\n');
    }
}

void spread_json(struct text *out, const struct verdicts *verdicts)
{
    json_begin_list(out, "spread");
    for (size_t i = 0; i < verdicts->spread_count; i++) {
        json_begin(out, NULL);
        columns_json(out, &spread_columns, 0, &verdicts->spreads[i]);
        json_end(out);
    }
    json_end_list(out);
}
