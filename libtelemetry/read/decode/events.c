/* Lists a window's launches and submissions. */
#include "lanes.h"
#include "reading.h"
#include "records.h"

bool events_list_launches(struct reading *reading, uint32_t lane, const struct shm_ring_copy *copy,
                          uint64_t end)
{
    size_t left = copy->word_count;

    if (end > copy->end)
        end = copy->end;
    if (end <= copy->first)
        return true;
    if (!reading->detail.lists_events) {
        reading->part->held_launches += end - copy->first;
        return true;
    }

    struct listed_launch *launches =
        list_extend(reading->launches, end - copy->first, sizeof(*launches));
    if (!launches)
        return false;
    for (uint64_t sequence = copy->end; sequence-- > copy->first;) {
        size_t length = shm_trailer_length(copy->words[left - 1]);

        left -= length;
        if (sequence >= end)
            continue;

        struct listed_launch *listed = &launches[sequence - copy->first];
        listed->origin = (struct origin){reading->index, lane, sequence};
        if (!launch_decode(reading->segment, copy->words + left, length, reading->arena,
                           &listed->launch))
            return false;
    }
    return true;
}

bool events_list_submissions(struct reading *reading, uint32_t lane, uint64_t end)
{
    struct segment *segment = reading->segment;
    uint64_t from = totals_lane(reading->from, lane).submissions;
    struct shm_ring_copy copy;

    if (end <= from)
        return true;
    if (!lane_read_ring(segment, &lane_at(segment, lane)->records, 0, &reading->scratch->ring,
                        &copy))
        return false;
    for (size_t left = copy.word_count; left && end > from;) {
        uint64_t trailer = copy.words[left - 1];
        size_t length = shm_trailer_length(trailer);
        const uint64_t *words = copy.words + (left -= length);
        struct listed_submission listed;
        bool whole;

        if (shm_trailer_type(trailer) != SHM_RECORD_SUBMISSION || length <= SHM_HEAD_WORDS ||
            words[SHM_AT_ID] >= end)
            continue;
        /* Going backwards, this is its last piece; lowering the end passes over its others. */
        end = words[SHM_AT_ID];
        if (end < from)
            break;
        if (!reading->detail.lists_events) {
            reading->part->held_submissions += submission_is_whole(copy.words, words, length);
            continue;
        }
        listed.origin = (struct origin){reading->index, lane, end};
        if (!submission_decode(segment, copy.words, words, length, reading->arena,
                               &listed.submission, &whole) ||
            (whole && !list_append(reading->submissions, &listed, sizeof(listed))))
            return false;
    }
    return true;
}
