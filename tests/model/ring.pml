/*
 * shm/ring.h and shm/ring.c. All that a reader keeps is whole records under their right numbers,
 * it never calls a sound ring damaged, and if the head did not move it has the newest record.
 */
#define CAPACITY 4
#define LONGEST 2
#define RECORDS (5 + SOAK)
#define WORD(index) (5 + (index))
#define PLACES WORD(CAPACITY + LONGEST)
#define STORES (RECORDS * (LONGEST + 2))
#include "memory.pml"

#ifdef WRONG_HEAD_STORED_RELAXED
#define HEAD_STORE RELAXED
#else
#define HEAD_STORE RELEASE
#endif

#ifdef OLD_HEAD
#include "old_pair_protocol.pml"
#else
/* Between two settlings the head is one word. pair.pml shows that it reads as one across them. */
#define HEAD 0
#define own_count (newest[HEAD] / 16)
#define own_total (newest[HEAD] % 16)

inline pair_add(amount)
{
    store(HEAD, newest[HEAD] + 16 + amount, HEAD_STORE)
}

inline pair_read(count, total)
{
    atomic { load(total, HEAD, ACQUIRE); count = total / 16; total = total % 16 }
}
#endif

#ifdef WRONG_WORD_STORED_RELAXED
#define WORD_STORE RELAXED
#else
#define WORD_STORE RELEASE
#endif
#ifdef WRONG_TRAILER_LOADED_RELAXED
#define TRAILER_LOAD RELAXED
#else
#define TRAILER_LOAD ACQUIRE
#endif
#ifdef WRONG_BODY_LOADED_RELAXED
#define BODY_LOAD RELAXED
#else
#define BODY_LOAD ACQUIRE
#endif
#ifdef WRONG_NO_ROOM_FOR_A_DRAFT
#define INTACT CAPACITY
#else
#define INTACT (CAPACITY - LONGEST)
#endif

/* Every word names its record. Taken for a trailer, a body word has an impossible length. */
#define LENGTH(word) ((word) % 4)
#define TRAILER(number, length) (4 * ((number) + 1) + (length))
#define BODY(number) TRAILER(number, 0)

active proctype writer()
{
    byte length;
    bool has_given_up;

    do
#ifndef OLD_HEAD
    /* A span or launch may be drafted whole, trailer and all, and then be given up. */
    :: own_count < RECORDS && !has_given_up ->
        has_given_up = true;
        store(WORD(own_total % CAPACITY), BODY(RECORDS), WORD_STORE);
        store(WORD((own_total + 1) % CAPACITY), TRAILER(RECORDS, 2), WORD_STORE)
#endif
    :: own_count < RECORDS ->
        if
        :: length = 1
        :: length = 2; store(WORD(own_total % CAPACITY), BODY(own_count), WORD_STORE)
        fi;
        store(WORD((own_total + length - 1) % CAPACITY), TRAILER(own_count, length), WORD_STORE);
        pair_add(length)
    :: else -> break
    od;
dead:
    length = 0
}

active proctype reader()
{
    byte count, total, later_count, later_total, trailer, intact, kept, records;
    byte copy[CAPACITY]; /* newest word first */
    byte copied;
    bool implausible;

    pair_read(count, total);
    do
    :: records < count && copied < total && copied < INTACT ->
        load(trailer, WORD((total - copied - 1) % CAPACITY), TRAILER_LOAD);
        if
        :: LENGTH(trailer) == 0 || LENGTH(trailer) > total - copied -> implausible = true; break
        :: else
        fi;
        if
        :: copied + LENGTH(trailer) > INTACT -> break
        :: else
        fi;
        if
        :: LENGTH(trailer) == 2 ->
            load(copy[copied + 1], WORD((total - copied - 2) % CAPACITY), BODY_LOAD)
        :: else
        fi;
        d_step { copy[copied] = trailer; copied = copied + LENGTH(trailer); records++; trailer = 0 }
    :: else -> break
    od;
#ifdef WRONG_HEAD_READ_ONCE
    later_total = total;
#else
    pair_read(later_count, later_total);
#endif
    atomic {
        intact = (later_total - total < INTACT -> INTACT - (later_total - total) : 0);
        assert(!(implausible && copied < intact));
        records = 0;
        do
        :: kept < copied && kept + LENGTH(copy[kept]) <= intact ->
            records++;
            assert(copy[kept] == TRAILER(count - records, LENGTH(copy[kept])));
            assert(LENGTH(copy[kept]) == 1 || copy[kept + 1] == BODY(count - records));
            kept = kept + LENGTH(copy[kept])
        :: else -> break
        od;
        assert(records > 0 || count == 0 || later_total != total)
    }
}
