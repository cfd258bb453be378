/*
 * libtelemetry/record/row_index.c and breakdown.c. One thread makes rows under the lock, and replaces
 * the index before each but the first, until the breakdown is closed. Another looks one up without
 * the lock. What it finds is whole and known to readers, it finds a row that it has found before,
 * and it turns to the null row only for a row that will never be. Each row lies in a new view of the
 * segment (mapping.c), and the view that the finder takes reaches the row that it has found.
 */
#define ROWS (2 + SOAK)
#define INDEX 0
#define LISTED 1 /* the header's newest row */
#define CLOSED 2 /* read under the lock, whose release and acquire it stands for */
#define VIEW 3   /* the number of rows that the newest reaches */
#define KEY(row) (4 + (row))
#define ENTRY(index, row) (4 + ROWS + (index) * ROWS + (row))
#define PLACES ENTRY(ROWS, 0)
#define STORES (ROWS * (ROWS + 5) + 1)
#include "memory.pml"

#ifdef WRONG_INDEX_STORED_RELAXED
#define INDEX_STORE RELAXED
#else
#define INDEX_STORE RELEASE
#endif
#ifdef WRONG_INDEX_LOADED_RELAXED
#define INDEX_LOAD RELAXED
#else
#define INDEX_LOAD ACQUIRE
#endif
#ifdef WRONG_ENTRY_STORED_RELAXED
#define ENTRY_STORE RELAXED
#else
#define ENTRY_STORE RELEASE
#endif
#ifdef WRONG_ENTRY_LOADED_RELAXED
#define ENTRY_LOAD RELAXED
#else
#define ENTRY_LOAD ACQUIRE
#endif
#ifdef WRONG_CLOSED_READ_WITHOUT_THE_LOCK
#define CLOSED_LOAD RELAXED
#else
#define CLOSED_LOAD ACQUIRE
#endif

active proctype maker()
{
    byte row, i;

    do
    :: row < ROWS ->
        i = 0;
        do
        :: i < row -> store(ENTRY(row, i), 1, ENTRY_STORE); i++
        :: else -> break
        od;
        store(INDEX, row, INDEX_STORE);
        store(VIEW, row + 1, RELEASE);
        store(KEY(row), row + 1, RELAXED);
#ifdef WRONG_INDEXED_BEFORE_LISTED
        store(ENTRY(row, row), 1, ENTRY_STORE);
        store(LISTED, row + 1, RELEASE);
#else
        store(LISTED, row + 1, RELEASE);
        store(ENTRY(row, row), 1, ENTRY_STORE);
#endif
        row++
    :: break
    od;
    store(CLOSED, 1, RELEASE);
dead:
    row = 0
}

active proctype finder()
{
    byte wanted, index, entry, value, closed, view, round;
    bool found;

    select (wanted : 0 .. ROWS - 1);
    for (round : 1 .. 2) {
        load(closed, CLOSED, CLOSED_LOAD);
        load(index, INDEX, INDEX_LOAD);
#ifdef WRONG_VIEW_TAKEN_BEFORE_THE_ENTRY
        load(view, VIEW, ACQUIRE);
        load(entry, ENTRY(index, wanted), ENTRY_LOAD);
#else
        load(entry, ENTRY(index, wanted), ENTRY_LOAD);
        load(view, VIEW, RELAXED);
#endif
        if
        :: entry ->
            found = true;
            assert(view > wanted);
            load(value, KEY(wanted), RELAXED);
            assert(value == wanted + 1);
            /* It is about to publish a cell of the row, so it must know of the row's listing. */
            load(value, LISTED, RELAXED);
            assert(value > wanted)
        :: else -> assert(!found && !(closed && newest[KEY(wanted)]))
        fi
    }
}
