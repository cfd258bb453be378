#include <inttypes.h>
#include <math.h>

#include "base/json.h"
#include "gate/print.h"
#include "libtelemetry/plumbing/hash.h"
#include "libtelemetry/plumbing/utf8.h"

#define BENCHER_NAME_BYTES 1024
#define HASH_SUFFIX_BYTES 17

void print_series_summary(struct text *out, const struct list *list, const struct style *style)
{
    static const struct column columns[] = {{"BENCHMARK", COLUMN_NAME},
                                            {"FIGURE", COLUMN_NAME},
                                            {"MEDIAN", COLUMN_RIGHT},
                                            {"LOWEST", COLUMN_RIGHT},
                                            {"HIGHEST", COLUMN_RIGHT}};
    struct table table = TABLE_OF(columns);

    for (size_t i = 0; i < list->count; i++) {
        const struct series *series = list->at[i];
        const struct side *side = &series->sides[BASE];
        bool varies = side->lowest != side->highest;

        if (side->count == 0)
            continue;
        table_add(&table, series->benchmark->name);
        table_add(&table, series->spelling.data);
        table_add(&table, number_shown(side->median, series->dimension).text);
        table_add(&table, varies ? number_shown(side->lowest, series->dimension).text : "");
        table_add(&table, varies ? number_shown(side->highest, series->dimension).text : "");
    }
    table_print(out, &table, style);
    table_free(&table);
}

/* Spaces split a line, / and = a name, and a final -N is taken for a number of processors. */
static void add_go_part(struct text *out, char separator, const char *raw)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.";

    text_add_char(out, separator);
    for (; *raw; raw++) {
        if (strchr(plain, *raw))
            text_add_char(out, *raw);
        else
            text_format(out, "%%%02X", (unsigned char)*raw);
    }
}

static void add_go_name(struct text *out, const struct figure *figure)
{
    if (figure_is_of_run(figure)) {
        text_add(out, "BenchmarkRun");
        return;
    }
    if (figure->kind == FIGURE_VALUE)
        text_add(out, "BenchmarkCounter");
    else
        text_add(out, figure->of == TELEM_KIND_TIMER ? "BenchmarkTimer" : "BenchmarkKernel");
    add_go_part(out, '/', figure->name);
    for (size_t i = 0; i < figure->label_count; i++) {
        add_go_part(out, '/', figure->labels[i].key);
        add_go_part(out, '=', figure->labels[i].value);
    }
    if (figure->precision) {
        text_add(out, "/precision");
        add_go_part(out, '=', figure->precision);
    }
}

/* The direction belongs to a unit, so figures where more is better get units of their own. */
static const char *go_unit_prefix(const struct series *series)
{
    if (series->figure.kind == FIGURE_CPU_TIME)
        return "cpu-";
    if (series->figure.kind == FIGURE_PEAK_MEMORY)
        return "peak-";
    return series->sides[BASE].higher_is_better ? "gain-" : "";
}

void print_series_go(struct text *out, const struct list *list)
{
    static const char *const units[] = {
        [DIMENSION_NUMBER] = "count/op", [DIMENSION_BYTES] = "B/op", [DIMENSION_TIME] = "ns/op"};
    bool declared[sizeof units / sizeof *units][2] = {{false}};

    for (size_t i = 0; i < list->count; i++) {
        const struct series *series = list->at[i];
        const char *unit = units[series->dimension];
        bool gain = series->sides[BASE].higher_is_better;

        /* Without assume=exact, benchstat wants statistics before it believes that 10 became 11. */
        if ((gain || !series->noisy) && !declared[series->dimension][gain]) {
            if (gain)
                text_format(out, "Unit %s%s better=higher\n", go_unit_prefix(series), unit);
            if (!series->noisy)
                text_format(out, "Unit %s%s assume=exact\n", go_unit_prefix(series), unit);
            declared[series->dimension][gain] = true;
        }
        for (size_t sample = 0; sample < series->sides[BASE].sample_count; sample++) {
            if (isnan(series->sides[BASE].in_order[sample]))
                continue;
            add_go_name(out, &series->figure);
            if (series->benchmark->name) {
                text_add(out, "/benchmark");
                add_go_part(out, '=', series->benchmark->name);
            }
            text_add(out, " 1 ");
            number_spell(out, series->sides[BASE].in_order[sample]);
            text_format(out, " %s%s\n", go_unit_prefix(series), unit);
        }
    }
}

/* A name past Bencher's limit ends with its FNV-1a hash instead, and so stays distinct. */
static void add_bencher_name(struct text *out, const char *name)
{
    struct text shortened = {0};
    size_t kept = BENCHER_NAME_BYTES - HASH_SUFFIX_BYTES;

    if (strlen(name) > BENCHER_NAME_BYTES) {
        while (utf8_continues(name[kept]))
            kept--;
        text_format(&shortened, "%.*s~%016" PRIx64, (int)kept, name, hash_string(name));
    }
    json_begin(out, shortened.data ? shortened.data : name);
    text_free(&shortened);
}

void print_series_bencher(struct text *out, const struct list *list)
{
    static const char *const measures[] = {[DIMENSION_NUMBER] = "gain-count",
                                           [DIMENSION_BYTES] = "gain-bytes",
                                           [DIMENSION_TIME] = "gain-latency"};
    struct text name = {0};

    json_begin(out, NULL);
    for (size_t i = 0; i < list->count; i++) {
        const struct series *series = list->at[i];
        const struct side *side = &series->sides[BASE];

        if (side->count == 0)
            continue;
        text_clear(&name);
        print_in_benchmark(&name, series->benchmark->name);
        text_add(&name, series->spelling.data);
        add_bencher_name(out, name.data);
        json_begin(out,
                   measures[series->dimension] + (side->higher_is_better ? 0 : strlen("gain-")));
        json_real(out, "value", (double)side->median);
        json_real(out, "lower_value", (double)side->lowest);
        json_real(out, "upper_value", (double)side->highest);
        json_end(out);
        json_end(out);
    }
    json_end_line(out);
    text_free(&name);
}
