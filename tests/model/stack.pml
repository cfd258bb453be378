/*
 * shm/stack.h. Spans and marks take turns in one slot, and the first mark makes the lane's labels.
 * A span that a reader keeps has its own start and type and, if it is a mark, its own label.
 */
#define SPANS (3 + 2 * SOAK)
#define LABELS 0 /* the lane's reference */
#define TEXT 1
#define ID 2
#define START 3
#define IS_MARK 4
#define PLACES 5
#define STORES (5 * SPANS + 1)
#include "memory.pml"

#ifdef WRONG_ID_STORED_RELAXED
#define ID_STORE RELAXED
#else
#define ID_STORE RELEASE
#endif
#ifdef WRONG_ID_LOADED_RELAXED
#define ID_LOAD RELAXED
#else
#define ID_LOAD ACQUIRE
#endif
#ifdef WRONG_FIELD_STORED_RELAXED
#define FIELD_STORE RELAXED
#else
#define FIELD_STORE RELEASE
#endif
#ifdef WRONG_FIELD_LOADED_RELAXED
#define FIELD_LOAD RELAXED
#else
#define FIELD_LOAD ACQUIRE
#endif
#ifdef WRONG_TEXT_STORED_RELAXED
#define TEXT_STORE RELAXED
#else
#define TEXT_STORE RELEASE
#endif
#ifdef WRONG_TEXT_LOADED_RELAXED
#define TEXT_LOAD RELAXED
#else
#define TEXT_LOAD ACQUIRE
#endif

bit began_as_mark[SPANS + 1];

/* A span's start and its label's text are its id. */
active proctype writer()
{
    byte id;

    for (id : 1 .. SPANS) {
        if
        :: began_as_mark[id] = 1;
            if
            :: !newest[LABELS] -> store(LABELS, 1, RELEASE)
            :: else
            fi;
            store(TEXT, id, TEXT_STORE)
        :: skip
        fi;
        store(START, id, FIELD_STORE);
        store(IS_MARK, began_as_mark[id], FIELD_STORE);
        store(ID, id, ID_STORE);
        store(ID, 0, RELAXED)
    }
dead:
    skip
}

active proctype reader()
{
    byte labels, id, start, is_mark, text, id_again;

    load(labels, LABELS, ACQUIRE);
    load(id, ID, ID_LOAD);
    load(start, START, FIELD_LOAD);
    load(is_mark, IS_MARK, FIELD_LOAD);
    if
    :: is_mark && labels -> load(text, TEXT, TEXT_LOAD)
#ifndef WRONG_MARK_KEPT_WITHOUT_LABELS
    :: is_mark && !labels -> id = 0
#endif
    :: else
    fi;
#ifdef WRONG_ID_LOADED_ONCE
    id_again = id;
#else
    load(id_again, ID, RELAXED);
#endif
    assert(!id || id_again != id ||
           (start == id && is_mark == began_as_mark[id] && (!is_mark || text == id)))
}
