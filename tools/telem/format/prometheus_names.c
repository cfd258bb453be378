#include "prometheus_names.h"

#include <inttypes.h>
#include <stdio.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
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
static bool add_snake_case(struct prometheus_buffer *out, const char *name)
{
    size_t length = strlen(name);
    char *end = prometheus_reserve(out, 2 * length);
    bool changed = false;

    if (!end)
        return false;
    for (size_t i = 0; i < length; i++) {
        char letter = name[i];

        if (is_lower_or_digit(letter) || letter == '_') {
            *end++ = letter;
            continue;
        }
        changed = true;
        if (letter < 'A' || letter > 'Z') {
            *end++ = '_';
            continue;
        }
        if (i > 0 && is_lower_or_digit(name[i - 1]))
            *end++ = '_';
        *end++ = (char)(letter - 'A' + 'a');
    }
    out->length = (size_t)(end - out->bytes);
    return changed;
}

static inline bool ends_with(const struct prometheus_buffer *out, size_t start, const char *suffix)
{
    size_t length = strlen(suffix);

    return out->length - start >= length &&
           memcmp(out->bytes + out->length - length, suffix, length) == 0;
}

static inline bool remove_suffix(struct prometheus_buffer *out, size_t start, const char *suffix)
{
    if (!ends_with(out, start, suffix))
        return false;
    out->length -= strlen(suffix);
    return true;
}

/* Makes the name end in the base unit. Returns true if it did not yet. */
static bool end_in_unit(struct prometheus_buffer *out, size_t start, const char *unit_name)
{
    const struct unit *unit = find_unit(unit_name);

    if (!unit || ends_with(out, start, unit->base))
        return false;
    remove_suffix(out, start, unit->suffix);
    prometheus_add_string(out, unit->base);
    return true;
}

static bool ends_like_another_kind(const struct prometheus_buffer *out, size_t start)
{
    return ends_with(out, start, "_total") || ends_with(out, start, "_count") ||
           ends_with(out, start, "_sum") || ends_with(out, start, "_bucket") ||
           ends_with(out, start, "_duration_seconds");
}

static bool is_own_family(const char *name, size_t length)
{
    static const char *const own[] = {
        "kernel_duration_seconds",       "kernel_launches_total", "process_running",
        "process_start_time_seconds",    "process_errors_total",  "process_segment_bytes",
        "process_dropped_samples_total", "exporter_series",       "exporter_dropped_series",
        "exporter_skipped_files",
    };

    if (name[0] != 'k' && name[0] != 'p' && name[0] != 'e')
        return false;
    for (size_t i = 0; i < COUNT_OF(own); i++)
        if (strlen(own[i]) == length && memcmp(own[i], name, length) == 0)
            return true;
    return false;
}

static void insert(struct prometheus_buffer *out, size_t place, const char *text)
{
    size_t length = strlen(text);

    if (!prometheus_reserve(out, length))
        return;
    memmove(out->bytes + place + length, out->bytes + place, out->length - place);
    memmove(out->bytes + place, text, length);
    out->length += length;
}

bool prometheus_add_family(struct prometheus_buffer *out, const telem_metric *metric)
{
    size_t family = out->length;
    size_t start = family + PREFIX_LENGTH;

    prometheus_add_string(out, PREFIX);
    bool renamed = add_snake_case(out, metric->name);
    if (out->failed)
        return renamed;

    if (metric->kind == TELEM_KIND_COUNTER) {
        renamed |= remove_suffix(out, start, "_total");
        renamed |= end_in_unit(out, start, metric->unit);
        prometheus_add_string(out, "_total");
    } else if (metric->kind == TELEM_KIND_GAUGE) {
        renamed |= end_in_unit(out, start, metric->unit);
        /* From `family`: the prefix's underscore makes a gauge "count" end in "_count". */
        if (ends_like_another_kind(out, family)) {
            prometheus_add_string(out, "_value");
            renamed = true;
        }
    } else {
        renamed |= remove_suffix(out, start, "_ns") || remove_suffix(out, start, "_seconds");
        renamed |= remove_suffix(out, start, "_duration");
        prometheus_add_string(out, "_duration_seconds");
    }
    if (!out->failed && is_own_family(out->bytes + start, out->length - start)) {
        insert(out, start, "user_");
        renamed = true;
    }
    return renamed;
}

/* The length of the well-formed, printable UTF-8 sequence at `text`, which is not ASCII, or 0. */
static size_t printable_sequence(const unsigned char *text)
{
    static const uint32_t lowest[] = {0, 0, 0xa0, 0x800, 0x10000};
    size_t length = text[0] >= 0xf0 ? 4 : text[0] >= 0xe0 ? 3 : 2;
    uint32_t code = text[0] & (0x7fu >> length);

    if (text[0] < 0xc0 || text[0] > 0xf4)
        return 0;
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3f);
    }
    if (code < lowest[length] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
        return 0;
    return length;
}

bool prometheus_add_escaped(struct prometheus_buffer *out, const char *text, bool quoted)
{
    char *end = prometheus_reserve(out, 5 * strlen(text));
    bool altered = false;

    if (!end)
        return false;
    for (const unsigned char *next = (const unsigned char *)text; *next;) {
        size_t length;

        if (*next >= ' ' && *next < 0x7f) {
            if (*next == '\\' || (*next == '"' && quoted))
                *end++ = '\\';
            *end++ = (char)*next++;
        } else if (*next == '\n') {
            *end++ = '\\';
            *end++ = 'n';
            next++;
        } else if ((length = printable_sequence(next))) {
            end = mempcpy(end, next, length);
            next += length;
        } else {
            end += snprintf(end, 6, "\\\\x%02x", *next++);
            altered = true;
        }
    }
    out->length = (size_t)(end - out->bytes);
    return altered;
}

static bool is_reserved_key(const char *key, size_t length)
{
    static const struct {
        char text[12];
        size_t length;
    } reserved[] = {
        {"job", 3}, {"instance", 8}, {"le", 2},           {"quantile", 8}, {"process", 7},
        {"pid", 3}, {"segment", 7},  {"process_job", 11}, {"metric", 6},   {"variant", 7},
    };

    if (length == 0 || is_digit(key[0]) || (length >= 2 && key[0] == '_' && key[1] == '_'))
        return true;
    for (size_t i = 0; i < COUNT_OF(reserved); i++)
        if (reserved[i].text[0] == key[0] && reserved[i].length == length &&
            memcmp(reserved[i].text, key, length) == 0)
            return true;
    return false;
}

/* Where a key that has been added stands in the buffer. */
struct key_place {
    size_t start;
    size_t length;
};

static bool repeats_a_key(const struct prometheus_buffer *out, size_t start,
                          const struct key_place *earlier, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (earlier[i].length == out->length - start &&
            memcmp(out->bytes + earlier[i].start, out->bytes + start, earlier[i].length) == 0)
            return true;
    return false;
}

/* Adds `key` as the label after `count` others, and notes its place. Returns true if changed. */
static bool add_key(struct prometheus_buffer *out, const char *key, struct key_place *places,
                    size_t count)
{
    size_t start = out->length;
    bool changed = add_snake_case(out, key);

    if (!out->failed && is_reserved_key(out->bytes + start, out->length - start)) {
        insert(out, start, "exported_");
        changed = true;
    }
    while (!out->failed && repeats_a_key(out, start, places, count)) {
        prometheus_add_string(out, "_");
        changed = true;
    }
    places[count] = (struct key_place){start, out->length - start};
    return changed;
}

/* Returns true if the value does not come through as it is: to Prometheus, empty means absent. */
static bool add_value(struct prometheus_buffer *out, const char *value)
{
    prometheus_add_string(out, "=\"");
    bool altered = prometheus_add_escaped(out, value, true);
    prometheus_add_string(out, "\"");
    return altered || !*value;
}

/* FNV-1a, with the final NUL so that the boundaries between strings count. */
static uint64_t hash_string(uint64_t hash, const char *text)
{
    do
        hash = (hash ^ (unsigned char)*text) * UINT64_C(0x100000001b3);
    while (*text++);
    return hash;
}

/* Depends on the metric alone, so a series keeps its identity across scrapes and machines. */
static void add_variant(struct prometheus_buffer *out, const telem_metric *metric)
{
    uint64_t hash = hash_string(UINT64_C(0xcbf29ce484222325), metric->name);
    char label[32];

    if (metric->precision)
        hash = hash_string(hash, metric->precision);
    for (size_t i = 0; i < metric->label_count; i++)
        hash = hash_string(hash_string(hash, metric->labels[i].key), metric->labels[i].value);
    snprintf(label, sizeof label, ",variant=\"%016" PRIx64 "\"", hash);
    prometheus_add_string(out, label);
}

void prometheus_add_labels(struct prometheus_buffer *out, const telem_metric *metric, bool renamed)
{
    struct key_place places[TELEM_MAX_KEYS];
    bool altered = metric->label_count > TELEM_MAX_KEYS;

    if (metric->kind == TELEM_KIND_KERNEL) {
        prometheus_add_string(out, ",kernel");
        altered |= add_value(out, metric->name);
        if (metric->precision) {
            prometheus_add_string(out, ",precision");
            altered |= add_value(out, metric->precision);
        }
    } else if (renamed) {
        prometheus_add_string(out, ",metric");
        altered |= add_value(out, metric->name);
    }
    for (size_t i = 0; i < metric->label_count && i < TELEM_MAX_KEYS; i++) {
        prometheus_add_string(out, ",");
        altered |= add_key(out, metric->labels[i].key, places, i);
        altered |= add_value(out, metric->labels[i].value);
    }
    if (altered)
        add_variant(out, metric);
}
