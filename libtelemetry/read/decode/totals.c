#include "totals.h"

#include <string.h>

#include "shm/histogram.h"

#define WORDS(type) (sizeof(type) / sizeof(uint64_t))

const struct totals totals_none;

static size_t words_before_buckets(const struct totals_head *head)
{
    return WORDS(struct totals_head) + head->error_count +
           head->lane_count * WORDS(struct lane_total) +
           head->metric_count * WORDS(struct metric_total);
}

static void locate_arrays(struct totals *totals)
{
    totals->errors = (uint64_t *)totals->words.items + WORDS(struct totals_head);
    totals->lanes = (void *)(totals->errors + totals->head.error_count);
    totals->metrics = (void *)(totals->lanes + totals->head.lane_count);
    totals->buckets = (void *)(totals->metrics + totals->head.metric_count);
}

static size_t count_buckets(const struct totals *totals)
{
    return (totals->words.count - words_before_buckets(&totals->head)) / WORDS(struct bucket_total);
}

bool totals_clear(struct totals *totals)
{
    size_t count = words_before_buckets(&totals->head);

    totals->words.count = totals->row_count = 0;
    if (!list_extend(&totals->words, count, sizeof(uint64_t)))
        return false;
    memset(totals->words.items, 0, count * sizeof(uint64_t));
    locate_arrays(totals);
    return true;
}

bool totals_add_buckets(struct totals *totals, uint64_t metric, const struct bucket_total *buckets,
                        size_t count)
{
    size_t place = count_buckets(totals);

    if (count == 0)
        return true;
    if (place + count > UINT32_MAX ||
        !list_extend(&totals->words, count * WORDS(struct bucket_total), sizeof(uint64_t)))
        return false;
    locate_arrays(totals);
    memcpy(&totals->buckets[place], buckets, count * sizeof(*buckets));
    totals->metrics[metric].first_bucket = (uint32_t)place;
    totals->metrics[metric].bucket_count = (uint32_t)count;
    return true;
}

static void locate_rows(struct totals *totals, size_t bucket_count, size_t row_count)
{
    totals->rows = (void *)(totals->buckets + bucket_count);
    totals->row_count = row_count;
}

bool totals_add_rows(struct totals *totals, const struct list *rows)
{
    size_t bucket_count = count_buckets(totals);

    if (!list_append_all(&totals->words,
                         &(struct list){rows->items, rows->count * WORDS(struct stored_tally), 0},
                         sizeof(uint64_t)))
        return false;
    list_fit(&totals->words, sizeof(uint64_t));
    locate_arrays(totals);
    locate_rows(totals, bucket_count, rows->count);
    return true;
}

void totals_seal(struct totals *totals)
{
    memcpy(totals->words.items, &totals->head, sizeof(totals->head));
}

bool totals_parse(struct totals *totals)
{
    struct totals_head *head = &totals->head;
    size_t count = totals->words.count;

    *head = totals_none.head;
    totals->row_count = 0;
    if (count < WORDS(struct totals_head))
        return count == 0;
    memcpy(head, totals->words.items, sizeof(*head));
    if (head->error_count > count || head->lane_count > count || head->metric_count > count ||
        words_before_buckets(head) > count)
        return false;
    locate_arrays(totals);

    size_t bucket_count = count_buckets(totals);
    size_t claimed = 0;
    for (size_t i = 0; i < head->metric_count; i++) {
        const struct metric_total *metric = &totals->metrics[i];

        if ((size_t)metric->first_bucket + metric->bucket_count > bucket_count ||
            metric->bucket_count > SHM_BUCKETS)
            return false;
        for (size_t k = 0; k < metric->bucket_count; k++) {
            if (totals->buckets[metric->first_bucket + k].index >= (uint64_t)SHM_BUCKETS)
                return false;
        }
        claimed += metric->bucket_count;
    }
    if (claimed > bucket_count)
        return false;

    /* No count is stored for the rows, so that a baseline without any is as it always was. */
    size_t rest = count - words_before_buckets(head) - claimed * WORDS(struct bucket_total);
    locate_rows(totals, claimed, rest / WORDS(struct stored_tally));
    return rest % WORDS(struct stored_tally) == 0;
}
