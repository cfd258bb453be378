#include "common/busy.h"

#include <string.h>

static uint64_t lesser(uint64_t left, uint64_t right)
{
    return left < right ? left : right;
}

static uint64_t greater(uint64_t left, uint64_t right)
{
    return left > right ? left : right;
}

/*
 * Fuses neighbours among the first `count` blocks, as long as the result is no longer than `share`
 * of its age. Returns how many are left of them.
 */
static size_t fuse(struct busy_block *blocks, size_t count, uint64_t newest_ns, double share)
{
    struct busy_block *kept = blocks;

    for (size_t index = 1; index < count; index++) {
        const struct busy_block *block = &blocks[index];
        uint64_t fused_length = block->end_ns - kept->start_ns;
        uint64_t age = newest_ns - block->end_ns;

        if ((double)fused_length > share * (double)age) {
            kept++;
            *kept = *block;
        } else {
            kept->end_ns = block->end_ns;
            kept->busy_ns += block->busy_ns;
        }
    }
    return (size_t)(kept - blocks) + 1;
}

static void make_room(struct busy *busy)
{
    const size_t half = BUSY_BLOCKS / 2;
    uint64_t newest_ns = busy->blocks[BUSY_BLOCKS - 1].end_ns;
    size_t older = half;

    for (uint64_t doubling = 1; older > half / 2; doubling *= 2)
        older = fuse(busy->blocks, older, newest_ns, (double)doubling / 512);
    memmove(&busy->blocks[older], &busy->blocks[half], half * sizeof(*busy->blocks));
    busy->count = older + half;
}

/* The first block that ends after `time_ns`. */
static size_t first_after(const struct busy *busy, uint64_t time_ns)
{
    size_t low = 0;
    size_t high = busy->count;

    if (high == 0 || busy->blocks[high - 1].end_ns <= time_ns)
        return high;
    while (low < high) {
        size_t middle = (low + high) / 2;

        if (busy->blocks[middle].end_ns <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct busy_growth busy_add(struct busy *busy, uint64_t start_ns, uint64_t end_ns)
{
    struct busy_block joined = {start_ns, end_ns, 0};
    struct busy_growth growth = {end_ns - start_ns, false};
    size_t first;
    size_t past;

    if (end_ns <= start_ns)
        return (struct busy_growth){0};
    if (busy->count == BUSY_BLOCKS)
        make_room(busy);
    first = first_after(busy, start_ns);
    for (past = first; past < busy->count && busy->blocks[past].start_ns < end_ns; past++) {
        const struct busy_block *block = &busy->blocks[past];
        uint64_t length = block->end_ns - block->start_ns;
        uint64_t overlap = lesser(block->end_ns, end_ns) - greater(block->start_ns, start_ns);

        growth.ns -= lesser(overlap, block->busy_ns);
        if (overlap < length && block->busy_ns < length)
            growth.may_be_more = true;
        joined.start_ns = lesser(joined.start_ns, block->start_ns);
        joined.end_ns = greater(joined.end_ns, block->end_ns);
        joined.busy_ns += block->busy_ns;
    }
    joined.busy_ns += growth.ns;
    if (past < busy->count && past != first + 1)
        memmove(&busy->blocks[first + 1], &busy->blocks[past],
                (busy->count - past) * sizeof(joined));
    busy->blocks[first] = joined;
    busy->count += first + 1 - past;
    return growth;
}
