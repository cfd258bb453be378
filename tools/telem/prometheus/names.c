#include "prometheus/names.h"

#include <inttypes.h>

#include "base/unicode.h"
#include "libtelemetry/plumbing/hash.h"
#include "model/figures.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define FIRST_PRINTABLE 0xa0 /* beyond ASCII */
#define PREFIX "telem_"
#define PREFIX_LENGTH (sizeof PREFIX - 1)

static const struct unit {
    const char *name;
    const char *suffix; /* as a metric's name may spell it */
    const char *base;
    unsigned decimals;
} units[] = {
    {"bytes", "_bytes", "_bytes", 0}, {"ns", "_ns", "_seconds", 9},
    {"us", "_us", "_seconds", 6},     {"ms", "_ms", "_seconds", 3},
    {"s", "_s", "_seconds", 0},       {"seconds", "_seconds", "_seconds", 0},
};

static const struct unit *find_unit(const char *name)
{
    for (size_t i = 0; name && i < COUNT_OF(units); i++)
        if (strcmp(name, units[i].name) == 0)
            return &units[i];
    return NULL;
}

unsigned prometheus_unit_decimals(const char *unit)
{
    const struct unit *found = find_unit(unit);

    return found ? found->decimals : 0;
}

static bool is_digit(char letter)
{
    return letter >= '0' && letter <= '9';
}

static bool is_lower_or_digit(char letter)
{
    return (letter >= 'a' && letter <= 'z') || is_digit(letter);
}

/* Adds `name` in snake case. Returns true if that is not how it was spelt. */
static bool add_snake_case(struct text *out, const char *name)
{
    size_t plain = 0;

    while (is_lower_or_digit(name[plain]) || name[plain] == '_')
        plain++;
    text_add_bytes(out, name, plain);
    for (size_t i = plain; name[i]; i++) {
        bool upper = name[i] >= 'A' && name[i] <= 'Z';

        if (upper && i > 0 && is_lower_or_digit(name[i - 1]))
            text_add_char(out, '_');
        text_add_char(out, (char)(upper                        ? name[i] - 'A' + 'a'
                                  : is_lower_or_digit(name[i]) ? name[i]
                                                               : '_'));
    }
    return name[plain] != '\0';
}

static inline bool ends_with(const struct text *out, size_t start, const char *suffix)
{
    size_t length = strlen(suffix);

    return out->length - start >= length &&
           memcmp(out->data + out->length - length, suffix, length) == 0;
}

static inline bool remove_suffix(struct text *out, size_t start, const char *suffix)
{
    if (!ends_with(out, start, suffix))
        return false;
    out->length -= strlen(suffix);
    out->data[out->length] = '\0';
    return true;
}

/* Makes the name end in the base unit. Returns true if it did not yet. */
static bool end_in_unit(struct text *out, size_t start, const char *unit_name)
{
    const struct unit *unit = find_unit(unit_name);

    if (!unit || ends_with(out, start, unit->base))
        return false;
    remove_suffix(out, start, unit->suffix);
    text_add(out, unit->base);
    return true;
}

static bool ends_like_another_kind(const struct text *out, size_t start)
{
    return ends_with(out, start, "_total") || ends_with(out, start, "_count") ||
           ends_with(out, start, "_sum") || ends_with(out, start, "_bucket") ||
           ends_with(out, start, "_duration_seconds");
}

/* Whether `word` is in `list`, where a space follows each. */
static bool is_among(const char *word, size_t length, const char *list)
{
    for (const char *at = list; length && (at = strstr(at, word)); at++)
        if (at[length] == ' ' && (at == list || at[-1] == ' '))
            return true;
    return false;
}

static const char own_families[] =
    "kernel_duration_seconds kernel_launches_total process_running process_start_time_seconds "
    "process_errors_total process_segment_bytes process_dropped_samples_total process_incomplete "
    "process_folded exporter_series exporter_dropped_series exporter_skipped_files "
    "exporter_incomplete process_oldest_span_age_seconds process_progress_age_seconds "
    "process_stall_limit_seconds process_world_size "
    "exporter_dropped_processes op_calls_total op_seconds_total by_span_calls_total "
    "by_span_seconds_total by_span_value_total by_shape_calls_total by_shape_seconds_total ";

static const char own_keys[] =
    "job instance le quantile process pid segment process_job metric variant ";

static void insert(struct text *out, size_t place, const char *text)
{
    size_t length = strlen(text);

    text_reserve(out, length);
    memmove(out->data + place + length, out->data + place, out->length - place + 1);
    memmove(out->data + place, text, length);
    out->length += length;
}

bool prometheus_add_family(struct text *out, const telem_metric *metric)
{
    size_t family = out->length;
    size_t start = family + PREFIX_LENGTH;

    text_add(out, PREFIX);
    bool renamed = add_snake_case(out, metric->name);

    if (metric->kind == TELEM_KIND_COUNTER) {
        renamed |= remove_suffix(out, start, "_total");
        renamed |= end_in_unit(out, start, metric->unit);
        text_add(out, "_total");
    } else if (metric->kind == TELEM_KIND_GAUGE) {
        renamed |= end_in_unit(out, start, metric->unit);
        /* From `family`: the prefix's underscore makes a gauge "count" end in "_count". */
        if (ends_like_another_kind(out, family)) {
            text_add(out, "_value");
            renamed = true;
        }
    } else {
        renamed |= remove_suffix(out, start, "_ns") || remove_suffix(out, start, "_seconds");
        renamed |= remove_suffix(out, start, "_duration");
        text_add(out, "_duration_seconds");
    }
    /* The first test only saves time. */
    if (strchr("bekop", out->data[start]) &&
        is_among(out->data + start, out->length - start, own_families)) {
        insert(out, start, "user_");
        renamed = true;
    }
    return renamed;
}

bool prometheus_add_escaped(struct text *out, const char *text, bool quoted)
{
    bool altered = false;

    while (*text) {
        size_t plain = 0;
        uint32_t code;

        while (text[plain] >= ' ' && text[plain] < 0x7f && text[plain] != '\\' &&
               text[plain] != '"')
            plain++;
        if (!plain && (plain = utf8_decode(text, &code)) && code < FIRST_PRINTABLE)
            plain = *text == '"' && !quoted;
        if (plain) {
            text_add_bytes(out, text, plain);
        } else if (strchr("\n\\\"", *text)) {
            text_format(out, "\\%c", *text == '\n' ? 'n' : *text);
        } else {
            text_format(out, "\\\\x%02x", (unsigned char)*text);
            altered = true;
        }
        text += plain ? plain : 1;
    }
    return altered;
}

static bool is_reserved_key(const char *key, size_t length, bool launched, unsigned by)
{
    return length == 0 || is_digit(key[0]) || strncmp(key, "__", 2) == 0 ||
           is_among(key, length, own_keys) || ((by & BY_RANK) && strcmp(key, "rank") == 0) ||
           (by_is_chosen(by, TELEM_BY_SPAN) && is_among(key, length, "span shape ")) ||
           ((launched || by_is_chosen(by, TELEM_BY_SPAN)) &&
            is_among(key, length, "kernel op precision "));
}

/* Where a key that has been added stands in the buffer. */
struct key_place {
    size_t start;
    size_t length;
};

static bool repeats_a_key(const struct text *out, size_t start, const struct key_place *earlier,
                          size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (earlier[i].length == out->length - start &&
            memcmp(out->data + earlier[i].start, out->data + start, earlier[i].length) == 0)
            return true;
    return false;
}

/* Adds `key` as the label after `count` others, and notes its place. Returns true if changed. */
static bool add_key(struct text *out, const char *key, struct key_place *places, size_t count,
                    bool launched, unsigned by)
{
    size_t start = out->length;
    bool changed = add_snake_case(out, key);

    if (is_reserved_key(out->data + start, out->length - start, launched, by)) {
        insert(out, start, "exported_");
        changed = true;
    }
    while (repeats_a_key(out, start, places, count)) {
        text_add(out, "_");
        changed = true;
    }
    places[count] = (struct key_place){start, out->length - start};
    return changed;
}

/* Returns true if the value does not come through as it is: to Prometheus, empty means absent. */
static bool add_value(struct text *out, const char *value)
{
    text_add(out, "=\"");
    bool altered = prometheus_add_escaped(out, value, true);
    text_add(out, "\"");
    return altered || !*value;
}

/* Depends on the metric alone, so a series keeps its identity across scrapes and machines. */
static void add_variant(struct text *out, const telem_metric *metric)
{
    uint64_t hash = hash_part(HASH_START, metric->name);

    if (metric->precision)
        hash = hash_part(hash, metric->precision);
    for (size_t i = 0; i < metric->label_count; i++)
        hash = hash_part(hash_part(hash, metric->labels[i].key), metric->labels[i].value);
    text_format(out, ",variant=\"%016" PRIx64 "\"", hash);
}

void prometheus_add_labels(struct text *out, const telem_metric *metric, bool renamed, unsigned by)
{
    struct key_place places[TELEM_MAX_KEYS];
    bool altered = metric->label_count > TELEM_MAX_KEYS;

    if (metric->kind >= TELEM_KIND_KERNEL) {
        text_add(out, metric->kind == TELEM_KIND_OP ? ",op" : ",kernel");
        altered |= add_value(out, metric->name);
        if (metric->precision) {
            text_add(out, ",precision");
            altered |= add_value(out, metric->precision);
        }
    } else if (renamed) {
        text_add(out, ",metric");
        altered |= add_value(out, metric->name);
    }
    for (size_t i = 0; i < metric->label_count && i < TELEM_MAX_KEYS; i++) {
        text_add(out, ",");
        altered |=
            add_key(out, metric->labels[i].key, places, i, metric->kind >= TELEM_KIND_KERNEL, by);
        altered |= add_value(out, metric->labels[i].value);
    }
    if (altered)
        add_variant(out, metric);
}
