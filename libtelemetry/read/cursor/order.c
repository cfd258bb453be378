#include "order.h"

#include <stdlib.h>
#include <string.h>

enum { DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS, SHORT_RUN = 32 };

static void insertion_sort(struct place *places, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        struct place moved = places[i];
        size_t place = i;

        for (; place > 0 && places[place - 1].time_ns > moved.time_ns; place--)
            places[place] = places[place - 1];
        places[place] = moved;
    }
}

/* Swaps each place into its digit's part, which ends at `ends`. A copy would double the memory. */
static void distribute(struct place *places, const size_t *ends, uint64_t lowest, int shift)
{
    size_t next[DIGITS] = {0};

    memcpy(next + 1, ends, sizeof next - sizeof *next);
    for (size_t digit = 0; digit < DIGITS; digit++) {
        for (; next[digit] < ends[digit]; next[digit]++) {
            struct place held = places[next[digit]];
            size_t own = (held.time_ns - lowest) >> shift;

            while (own != digit) {
                struct place displaced = places[next[own]];

                places[next[own]++] = held;
                held = displaced;
                own = (held.time_ns - lowest) >> shift;
            }
            places[next[digit]] = held;
        }
    }
}

/*
 * By the highest digit in which the times differ, then each part alike: at most eight levels. A
 * ring is nearly in order already, so each level moves through memory almost straight.
 */
static void radix_sort(struct place *places, size_t count) /* NOLINT(misc-no-recursion) */
{
    uint64_t lowest = UINT64_MAX;
    uint64_t highest = 0;
    bool in_order = true;

    if (count <= SHORT_RUN) {
        insertion_sort(places, count);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        in_order &= places[i].time_ns >= highest;
        lowest = places[i].time_ns < lowest ? places[i].time_ns : lowest;
        highest = places[i].time_ns > highest ? places[i].time_ns : highest;
    }
    if (in_order)
        return;

    int bits = 64 - __builtin_clzll(highest - lowest);
    int shift = bits > DIGIT_BITS ? bits - DIGIT_BITS : 0;
    size_t ends[DIGITS] = {0};

    for (size_t i = 0; i < count; i++)
        ends[(places[i].time_ns - lowest) >> shift]++;
    for (size_t digit = 1; digit < DIGITS; digit++)
        ends[digit] += ends[digit - 1];
    distribute(places, ends, lowest, shift);
    for (size_t digit = 0; digit < DIGITS; digit++) {
        size_t first = digit ? ends[digit - 1] : 0;

        radix_sort(places + first, ends[digit] - first);
    }
}

void places_sort(struct list *places, int (*compare)(const void *, const void *, void *context),
                 void *context)
{
    struct place *items = places->items;

    radix_sort(items, places->count);
    for (size_t first = 0; first < places->count;) {
        size_t end = first + 1;

        while (end < places->count && items[end].time_ns == items[first].time_ns)
            end++;
        if (end - first > 1)
            qsort_r(items + first, end - first, sizeof *items, compare, context);
        first = end;
    }
}
