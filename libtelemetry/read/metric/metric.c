#include "metric.h"

#include <math.h>
#include <string.h>

#include "../base/arena.h"

int text_compare(const char *left, const char *right)
{
    if (left == right)
        return 0;
    if (!left || !right)
        return left ? 1 : -1;
    return strcmp(left, right);
}

static int labels_order(const void *left, const void *right)
{
    return text_compare(((const telem_label *)left)->key, ((const telem_label *)right)->key);
}

void labels_sort(telem_label *labels, size_t count)
{
    list_sort(&(struct list){labels, count, 0}, sizeof(*labels), labels_order);
}

int telem_metric_compare(const telem_metric *left, const telem_metric *right)
{
    int order = COMPARE(left->kind, right->kind);

    if (!order)
        order = text_compare(left->name, right->name);
    for (size_t i = 0; !order && i < left->label_count && i < right->label_count; i++) {
        order = text_compare(left->labels[i].key, right->labels[i].key);
        if (!order)
            order = text_compare(left->labels[i].value, right->labels[i].value);
    }
    if (!order)
        order = COMPARE(left->label_count, right->label_count);
    return order ? order : text_compare(left->precision, right->precision);
}

int metrics_order(const void *left, const void *right)
{
    return telem_metric_compare(left, right);
}

static uint64_t stated_percentile(const telem_metric *metric, double percent)
{
    static const double stated[] = {50, 90, 99};

    for (size_t i = 0; metric->stated_ns && i < sizeof(stated) / sizeof(stated[0]); i++) {
        if (stated[i] == percent)
            return metric->stated_ns[i];
    }
    return TELEM_UNKNOWN;
}

uint64_t telem_metric_percentile(const telem_metric *metric, double percent)
{
    __extension__ typedef unsigned __int128 wide;
    /* The rank is worked out in integers: 0.07 * 100 as a double is more than 7. */
    const uint64_t parts = 1000000000;
    wide samples = 0;

    if (!metric || isnan(percent) || percent < 0 || percent > 100)
        return TELEM_UNKNOWN;
    if (!metric->bucket_count)
        return stated_percentile(metric, percent);
    for (size_t i = 0; i < metric->bucket_count; i++)
        samples += metric->buckets[i].count;

    uint64_t half_parts = (uint64_t)(percent * (double)parts / 50);
    wide rank = (samples * ((half_parts + 1) / 2) + parts - 1) / parts;
    wide seen = 0;

    for (size_t i = 0; i < metric->bucket_count; i++) {
        const telem_bucket *bucket = &metric->buckets[i];

        seen += bucket->count;
        if (seen >= rank)
            return bucket->highest_ns - (bucket->highest_ns - bucket->lowest_ns) / 2;
    }
    return TELEM_UNKNOWN;
}
