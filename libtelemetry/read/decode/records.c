#include "records.h"

#include <string.h>

#include "catalog.h"

bool launch_decode(struct segment *segment, const uint64_t *words, size_t length,
                   struct arena *arena, telem_launch_record *launch)
{
    uint64_t trailer = words[length - 1];
    bool placed = shm_trailer_flags(trailer) & SHM_RECORD_PLACED;
    size_t head = placed ? SHM_PLACED_LAUNCH_WORDS : SHM_LAUNCH_WORDS;
    const struct entry *kernel =
        catalog_entry(segment, shm_trailer_subject(trailer), TELEM_KIND_KERNEL);

    if (!kernel)
        return false;

    size_t count = length - head - 1;
    if (shm_trailer_type(trailer) != SHM_RECORD_LAUNCH ||
        (count && count != kernel->description->key_count))
        return !segment_damaged(segment, "a launch is malformed");

    telem_value *values = arena_alloc(arena, count, sizeof(*values));
    size_t shape_count = count ? kernel->description->shape_count : 0;
    if (!values)
        return false;
    for (size_t i = 0; i < count; i++)
        values[i] = (telem_value){kernel->description->keys[i], words[head + i]};
    *launch = (telem_launch_record){.kernel = kernel->name,
                                    .precision = kernel->description->precision,
                                    .time_ns = segment_time_ns(segment, words[SHM_AT_TIME]),
                                    .duration_ns = words[SHM_AT_DURATION],
                                    .pid = segment->process.pid,
                                    .process_id = segment_joined_id(segment),
                                    .tid = shm_origin_tid(words[SHM_AT_ORIGIN]),
                                    .device = placed ? words[SHM_AT_DEVICE] : TELEM_UNKNOWN,
                                    .stream = placed ? words[SHM_AT_STREAM] : TELEM_UNKNOWN,
                                    .shape = values,
                                    .shape_count = shape_count,
                                    .tuning = values + shape_count,
                                    .tuning_count = count - shape_count,
                                    .labels = kernel->labels,
                                    .label_count = kernel->description->label_count};
    return true;
}

static bool is_piece(const uint64_t *words, size_t length)
{
    return shm_trailer_type(words[length - 1]) == SHM_RECORD_SUBMISSION &&
           length > SHM_SUBMISSION_WORDS && (length - SHM_SUBMISSION_WORDS - 1) % 2 == 0;
}

static size_t count_ranges(size_t length)
{
    return (length - SHM_SUBMISSION_WORDS - 1) / 2;
}

/*
 * Walks back over the pieces, and copies their ranges unless `ranges` is NULL. False if one lacks.
 */
static bool gather_ranges(const uint64_t *oldest, const uint64_t *last, size_t length,
                          telem_range *ranges)
{
    uint64_t missing = last[SHM_AT_RANGE_COUNT];

    for (const uint64_t *words = last;; words -= length) {
        if (!is_piece(words, length) || words[SHM_AT_ID] != last[SHM_AT_ID] ||
            count_ranges(length) > missing ||
            words[SHM_AT_FIRST_RANGE] != missing - count_ranges(length) ||
            (missing && !count_ranges(length)))
            return false;
        missing -= count_ranges(length);
        if (ranges)
            memcpy(ranges + missing, words + SHM_SUBMISSION_WORDS,
                   count_ranges(length) * sizeof(*ranges));
        if (!missing || words == oldest)
            return !missing;
        length = shm_trailer_length(words[-1]);
        if (words[SHM_AT_RANGE_COUNT] != last[SHM_AT_RANGE_COUNT])
            return false;
    }
}

bool submission_is_whole(const uint64_t *oldest, const uint64_t *words, size_t length)
{
    return is_piece(words, length) && gather_ranges(oldest, words, length, NULL);
}

bool submission_decode(struct segment *segment, const uint64_t *oldest, const uint64_t *words,
                       size_t length, struct arena *arena, telem_submission *submission,
                       bool *whole)
{
    *whole = false;
    if (!is_piece(words, length))
        return !segment_damaged(segment, "a submission is malformed");
    if (!gather_ranges(oldest, words, length, NULL))
        return true;

    uint32_t id = shm_trailer_subject(words[length - 1]);
    const struct entry *counter = catalog_entry(segment, id, TELEM_KIND_COUNTER);
    telem_range *ranges = arena_alloc(arena, words[SHM_AT_RANGE_COUNT], sizeof(*ranges));
    if (!counter || !ranges)
        return false;
    *whole = gather_ranges(oldest, words, length, ranges);
    *submission = (telem_submission){.labels = counter->labels,
                                     .label_count = counter->description->label_count,
                                     .time_ns = segment_time_ns(segment, words[SHM_AT_TIME]),
                                     .pid = segment->process.pid,
                                     .process_id = segment_joined_id(segment),
                                     .tid = shm_origin_tid(words[SHM_AT_ORIGIN]),
                                     .ranges = ranges,
                                     .range_count = words[SHM_AT_RANGE_COUNT]};
    return true;
}
