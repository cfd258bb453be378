#include "shm/ring.h"

#define LAPPED_TRIES 4
#define PROGRESS_WORDS (1 << 19)

/* How far behind its head a ring is intact, whatever record the writer is in the middle of. */
static uint64_t intact_words(const struct shm_ring_view *ring)
{
    return ring->capacity - ring->longest;
}

/* Copies backwards from `head` to the end of `buffer`. False if it met an impossible length. */
static bool copy_backwards(const struct shm_ring_view *ring, struct shm_pair_value head,
                           uint64_t from, uint64_t *buffer, struct shm_ring_copy *copy)
{
    uint64_t mask = ring->capacity - 1;
    uint64_t *out = buffer + ring->capacity;
    size_t next_progress = ring->on_progress ? PROGRESS_WORDS : SIZE_MAX;

    *copy = (struct shm_ring_copy){out, 0, head.count, head.count};
    /* A saved copy keeps the count of records, but starts its positions anew at the oldest. */
    while (copy->first > from && copy->word_count < head.total &&
           copy->word_count < intact_words(ring)) {
        uint64_t end = head.total - copy->word_count;
        /* Acquire, here and below: the second head must not be older than a word that was read. */
        uint64_t trailer = load_acquire(&ring->words[(end - 1) & mask]);
        uint64_t length = trailer & SHM_RING_LENGTH_MASK;

        if (length == 0 || length > ring->longest || length > end)
            return false;
        if (copy->word_count + length > intact_words(ring))
            break;

        const uint64_t *body = &ring->words[(end - length) & mask];

        out -= length;
        for (uint64_t i = 0; i + 1 < length; i++)
            out[i] = load_acquire(&body[i]);
        out[length - 1] = trailer;
        copy->words = out;
        copy->word_count += length;
        copy->first--;
        if (copy->word_count >= next_progress) {
            ring->on_progress(ring->context);
            next_progress += PROGRESS_WORDS;
        }
    }
    return true;
}

/* Keeps the newest records that fit in `limit` words. */
static void keep_newest(struct shm_ring_copy *copy, uint64_t limit)
{
    const uint64_t *end = copy->words + copy->word_count;
    size_t kept = 0;

    if (copy->word_count <= limit)
        return;
    for (copy->first = copy->end;; copy->first--) {
        size_t length = *(end - kept - 1) & SHM_RING_LENGTH_MASK;

        if (kept + length > limit)
            break;
        kept += length;
    }
    copy->words = end - kept;
    copy->word_count = kept;
}

bool shm_ring_read(const struct shm_ring_view *ring, uint64_t from, uint64_t *buffer,
                   struct shm_ring_copy *copy)
{
    for (int tries = 0; tries < LAPPED_TRIES; tries++) {
        struct shm_pair_value before;
        struct shm_pair_value after;

        if (!shm_pair_read(ring->head, &before))
            return false;

        bool plausible = copy_backwards(ring, before, from, buffer, copy);

        if (!shm_pair_read(ring->head, &after))
            return false;

        uint64_t written = after.total - before.total;
        uint64_t intact = written < intact_words(ring) ? intact_words(ring) - written : 0;

        /* Only a trailer that the writer has reached may hold an impossible length. */
        if (!plausible && copy->word_count < intact)
            return false;
        keep_newest(copy, intact);
        if (copy->first < copy->end || from >= copy->end)
            break;
    }
    return true;
}
