#include "rings.h"

#include <string.h>

#include "space.h"

/* In words. They hold 19 launches of six values and 42 spans before they grow. */
#define FIRST_LAUNCH_CAPACITY 256
#define FIRST_RECORD_CAPACITY 512
/* The places that a ring leaves are not used again, so its steps are few and large. */
#define GROWTH 8
/* In words. The head's recent count does not fill up within so many of the shortest records. */
#define LONGEST_RUN 65536

_Static_assert(LONGEST_RUN / (SHM_LAUNCH_WORDS + 1) <
                   (SHM_PAIR_FULL - SHM_PAIR_EMPTY) / SHM_PAIR_ONE,
               "see above");

struct ring_sizes {
    uint32_t first;
    uint32_t full;
    uint32_t longest;
};

static struct ring_sizes sizes_of(const telem_options *options, bool launches)
{
    uint64_t bytes = launches ? options->launch_ring_bytes : options->record_ring_bytes;
    struct ring_sizes sizes = {launches ? FIRST_LAUNCH_CAPACITY : FIRST_RECORD_CAPACITY, 1,
                               launches ? SHM_LONGEST_LAUNCH : SHM_LONGEST_RECORD};

    while (sizes.full < 2 * sizes.longest || sizes.full * SHM_WORD < bytes)
        sizes.full *= 2;
    return sizes;
}

static uint64_t least(uint64_t left, uint64_t right)
{
    return left < right ? left : right;
}

void rings_begin_run(struct own_ring *ring)
{
    struct shm_pair_value head = shm_pair_own(&ring->shared->head);
    uint64_t capacity = ring->shared->capacity;
    uint64_t start = head.total & (capacity - 1);
    uint64_t words = least(least(capacity - start, ring->room_end - head.total), LONGEST_RUN);
    uint64_t longest = ring->lack == LACKS_LAUNCH_RING ? SHM_LONGEST_LAUNCH : SPAN_LENGTH;

    shm_pair_settle(&ring->shared->head);
    ring->run = ring->words + start;
    ring->run_words = words < longest ? 0 : (uint32_t)(words - longest + 1);
}

static COLD bool grow(struct thread *thread, struct own_ring *ring)
{
    struct ring_sizes sizes =
        sizes_of(&thread->process->settings.options, ring->lack == LACKS_LAUNCH_RING);
    uint32_t capacity = ring->words ? ring->shared->capacity * GROWTH : sizes.first;

    if (capacity >= sizes.full / 2)
        capacity = sizes.full;

    uint32_t longest = shm_ring_longest(sizes.longest, capacity);
    uint64_t *words = thread_claim(thread, ((size_t)capacity + longest) * SHM_WORD, ring->lack);

    if (!words) {
        if (ring->words)
            ring->room_end = UINT64_MAX;
        return false;
    }
    /* It has not wrapped, so each word keeps its index. */
    if (ring->words)
        memcpy(words, ring->words, ring->room_end * SHM_WORD);
    store_relaxed(&ring->shared->longest, sizes.longest);
    shm_ring_move(ring->shared, thread_ref(thread, words), capacity);
    ring->words = words;
    ring->room_end = capacity == sizes.full ? UINT64_MAX : capacity - longest;
    rings_begin_run(ring);
    return true;
}

bool rings_make_room(struct thread *thread, struct own_ring *ring, size_t length)
{
    while (rings_room(ring) < length) {
        if (ring->room_end == UINT64_MAX || thread->lacks & ring->lack || !grow(thread, ring))
            return rings_room(ring) >= length;
    }
    return true;
}
