#include "model/rules/figure.h"

#include <strings.h>

#include "base/unicode.h"

static const struct function {
    const char *name;
    enum figure_kind kind;
    telem_kind of;
} functions[] = {
    {"wall_time", FIGURE_WALL_TIME, TELEM_KIND_COUNTER},
    {"cpu_time", FIGURE_CPU_TIME, TELEM_KIND_COUNTER},
    {"peak_memory", FIGURE_PEAK_MEMORY, TELEM_KIND_COUNTER},
    {"count", FIGURE_COUNT, TELEM_KIND_TIMER},
    {"mean", FIGURE_MEAN, TELEM_KIND_TIMER},
    {"total", FIGURE_TOTAL, TELEM_KIND_TIMER},
    {"max", FIGURE_MAX, TELEM_KIND_TIMER},
    {"open", FIGURE_OPEN, TELEM_KIND_TIMER},
    {"open_count", FIGURE_OPEN_COUNT, TELEM_KIND_TIMER},
    {"stalled", FIGURE_STALLED, TELEM_KIND_TIMER},
    {"launches", FIGURE_COUNT, TELEM_KIND_KERNEL},
    {"kernel_mean", FIGURE_MEAN, TELEM_KIND_KERNEL},
    {"kernel_total", FIGURE_TOTAL, TELEM_KIND_KERNEL},
    {"kernel_max", FIGURE_MAX, TELEM_KIND_KERNEL},
    {"op_count", FIGURE_COUNT, TELEM_KIND_OP},
    {"op_mean", FIGURE_MEAN, TELEM_KIND_OP},
    {"op_total", FIGURE_TOTAL, TELEM_KIND_OP},
    {"op_max", FIGURE_MAX, TELEM_KIND_OP},
};

static const char *const percentile_prefixes[] = {
    [TELEM_KIND_TIMER] = "p", [TELEM_KIND_KERNEL] = "kernel_p", [TELEM_KIND_OP] = "op_p"};

struct figure figure_of_metric(enum figure_kind kind, const telem_metric *metric)
{
    return (struct figure){.kind = kind,
                           .of = kind == FIGURE_VALUE ? TELEM_KIND_COUNTER : metric->kind,
                           .name = metric->name,
                           .labels = metric->labels,
                           .label_count = metric->label_count,
                           .precision = metric->precision};
}

static bool parse_percent(const char *text, double *percent)
{
    struct amount amount;
    char cause[CAUSE_SIZE];

    if (strspn(text, "0123456789.") != strlen(text))
        return false;
    if (!amount_parse(text, DIMENSION_NUMBER, &amount, cause))
        return false;
    *percent = (double)amount.value;
    return amount.value <= 100;
}

bool figure_set_function(struct figure *figure, const char *function)
{
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++) {
        if (strcasecmp(functions[i].name, function) == 0) {
            figure->kind = functions[i].kind;
            figure->of = functions[i].of;
            return true;
        }
    }
    for (telem_kind of = TELEM_KIND_TIMER; of <= TELEM_KIND_OP; of++) {
        size_t length = strlen(percentile_prefixes[of]);

        if (strncasecmp(function, percentile_prefixes[of], length) == 0) {
            figure->kind = FIGURE_PERCENTILE;
            figure->of = of;
            return parse_percent(function + length, &figure->percent);
        }
    }
    return false;
}

const char *figure_function(const struct figure *figure)
{
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++)
        if (functions[i].kind == figure->kind && functions[i].of == figure->of)
            return functions[i].name;
    return NULL;
}

static void add_quoted(struct text *out, const char *raw)
{
    text_add_char(out, '"');
    while (*raw) {
        uint32_t code;
        size_t length = utf8_decode(raw, &code);

        if (length == 0 || code < ' ' || (code >= 0x7f && code < 0xa0)) {
            text_format(out, "\\x%02x", (unsigned char)*raw++);
            continue;
        }
        if (code == '"' || code == '\\')
            text_add_char(out, '\\');
        text_add_bytes(out, raw, length);
        raw += length;
    }
    text_add_char(out, '"');
}

static void add_name(struct text *out, const char *name, const char *special)
{
    bool plain = *name && !strpbrk(name, special);

    for (const unsigned char *at = (const unsigned char *)name; *at; at++)
        plain = plain && *at > ' ' && *at < 0x7f;
    if (plain)
        text_add(out, name);
    else
        add_quoted(out, name);
}

void figure_spell_name(struct text *out, const char *name)
{
    add_name(out, name, NAME_DELIMITERS "\\");
}

void figure_spell_scope(struct text *out, const char *benchmark)
{
    text_add_char(out, '[');
    add_name(out, benchmark ? benchmark : "", "*?[]#\"'\\");
    text_add(out, "]\n");
}

static void add_label(struct text *out, size_t index, const char *key, const char *value)
{
    text_add_char(out, index ? ',' : '{');
    figure_spell_name(out, key);
    text_add_char(out, '=');
    add_quoted(out, value);
}

void figure_spell(struct text *out, const struct figure *figure)
{
    if (figure->kind == FIGURE_PERCENTILE)
        text_format(out, "%s%g(", percentile_prefixes[figure->of], figure->percent);
    else if (figure->kind != FIGURE_VALUE)
        text_format(out, "%s(", figure_function(figure));
    if (figure->name)
        figure_spell_name(out, figure->name);
    for (size_t i = 0; i < figure->label_count; i++)
        add_label(out, i, figure->labels[i].key, figure->labels[i].value);
    if (figure->precision)
        add_label(out, figure->label_count, "precision", figure->precision);
    if (figure->label_count || figure->precision)
        text_add_char(out, '}');
    if (figure->kind != FIGURE_VALUE)
        text_add_char(out, ')');
    if (figure->span) {
        text_add(out, " in ");
        figure_spell_name(out, figure->span);
    }
    for (size_t i = 0; i < figure->excepted_count; i++) {
        text_add(out, " except in ");
        figure_spell_name(out, figure->excepted[i]);
    }
}

enum dimension figure_dimension(const struct figure *figure, const telem_metric *metric)
{
    switch (figure->kind) {
    case FIGURE_VALUE:
        return amount_of_unit(metric ? metric->unit : NULL).dimension;
    case FIGURE_COUNT:
    case FIGURE_OPEN_COUNT:
        return DIMENSION_NUMBER;
    case FIGURE_PEAK_MEMORY:
        return DIMENSION_BYTES;
    default:
        return DIMENSION_TIME;
    }
}

bool figure_is_noisy(const struct figure *figure, const telem_metric *metric)
{
    return figure_is_of_run(figure) || figure_dimension(figure, metric) == DIMENSION_TIME;
}
