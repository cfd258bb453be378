/*
 * shm/pair.h. Every read gives a count with its own total, that count is one that the pair has had,
 * counts never fall, and a reader ends however the writer does. A reader that has a count also finds
 * what was stored before it, as a launch's record is.
 */
#define AMOUNT 3
#define RECENT 0
#define COUNT(place) (1 + 2 * (place))
#define TOTAL(place) (2 + 2 * (place))
#define RECORDS 5
#define PLACES 6
#define STORES (12 + 2 * SOAK)
#include "memory.pml"

#ifdef WRONG_ADD_RELAXED
#define ADD_STORE RELAXED
#else
#define ADD_STORE RELEASE
#endif
#ifdef WRONG_COUNT_STORED_RELAXED
#define COUNT_STORE RELAXED
#else
#define COUNT_STORE RELEASE
#endif
#ifdef WRONG_TOTAL_STORED_RELAXED
#define TOTAL_STORE RELAXED
#else
#define TOTAL_STORE RELEASE
#endif
#ifdef WRONG_PLACE_STORED_RELAXED
#define PLACE_STORE RELAXED
#else
#define PLACE_STORE RELEASE
#endif
#ifdef WRONG_COUNT_LOADED_RELAXED
#define COUNT_LOAD RELAXED
#else
#define COUNT_LOAD ACQUIRE
#endif
#ifdef WRONG_RECENT_LOADED_RELAXED
#define RECENT_LOAD RELAXED
#else
#define RECENT_LOAD ACQUIRE
#endif
#ifdef WRONG_TOTAL_LOADED_RELAXED
#define TOTAL_LOAD RELAXED
#else
#define TOTAL_LOAD ACQUIRE
#endif

/* Every sample is AMOUNT, so the word's count stands for its total too. */
#define PLACE_OF(recent) ((recent) % 2)
#define COUNT_OF(recent) ((recent) / 2)

byte samples; /* that have taken effect */

inline settle(count)
{
    spare = 1 - PLACE_OF(newest[RECENT]);
#ifdef WRONG_TOTAL_STORED_FIRST
    store(TOTAL(spare), (count) * AMOUNT, TOTAL_STORE);
    store(COUNT(spare), count, COUNT_STORE);
#else
    store(COUNT(spare), count, COUNT_STORE);
    store(TOTAL(spare), (count) * AMOUNT, TOTAL_STORE);
#endif
    atomic { store(RECENT, spare, PLACE_STORE); samples = count; spare = 0 }
}

active proctype writer()
{
    bit spare;

    do
    :: stores + 2 <= STORES ->
        store(RECORDS, samples + 1, RELAXED);
        atomic { store(RECENT, newest[RECENT] + 2, ADD_STORE); samples++ }
    :: stores + 4 <= STORES -> /* a large amount */
        store(RECORDS, samples + 1, RELAXED);
        settle(samples + 1)
    :: stores + 3 <= STORES -> settle(samples)
    :: else -> break
    od;
dead:
    spare = 0
}

inline read(count)
{
    do
    :: load(recent, RECENT, RELAXED);
        place = PLACE_OF(recent);
        load(count, COUNT(place), COUNT_LOAD);
#ifndef WRONG_RECENT_READ_ONCE
        load(recent, RECENT, RECENT_LOAD);
#endif
        load(total, TOTAL(place), TOTAL_LOAD);
#ifdef WRONG_COUNT_READ_ONCE
        again = count;
#else
        load(again, COUNT(place), RELAXED);
#endif
        if
        :: PLACE_OF(recent) == place && again == count -> break
        :: else
        fi
    od;
    atomic {
        assert(total == count * AMOUNT);
        count = count + COUNT_OF(recent);
        assert(count <= samples);
        recent = 0; place = 0; total = 0; again = 0
    }
}

active proctype reader()
{
    byte recent, place, total, again, earlier, later, records;

    read(earlier);
    load(records, RECORDS, RELAXED);
    d_step { assert(records >= earlier); records = 0 }
    read(later);
    assert(later >= earlier)
}
