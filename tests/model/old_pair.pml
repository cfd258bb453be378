/*
 * shm/pair.h on a pair of formats 1 and 2. Every read gives a count with its own total, counts never
 * fall, and a reader ends however the writer does.
 */
#define UPDATES (7 + 5 * SOAK)
#define AMOUNT 3
#define PLACES 5
#define STORES (2 * UPDATES)
#include "memory.pml"
#include "old_pair_protocol.pml"

active proctype writer()
{
    do
    :: own_count < UPDATES -> pair_add(AMOUNT)
    :: else -> break
    od;
dead:
    skip
}

active proctype reader()
{
    byte count, total, earlier;

    pair_read(earlier, total);
    assert(total == earlier * AMOUNT);
    pair_read(count, total);
    assert(total == count * AMOUNT && count >= earlier)
}
