/*
 * shm/detached.h. The owner opens a slot, another thread closes it and hands it back, and the owner
 * opens it again. A span that a reader keeps has its own fields.
 *
 * The closing is another thread's store. It counts among the owner's, which later releases carry to
 * the reader, only because the owner has acquired it before it reuses the slot.
 */
#define SPANS (2 + SOAK)
#define ID 0
#define START 1
#define PATH 2
#define PLACES 3
#define STORES (5 * SPANS + 1)
#include "memory.pml"

#ifdef WRONG_ID_STORED_RELAXED
#define ID_STORE RELAXED
#else
#define ID_STORE RELEASE
#endif
#ifdef WRONG_FIELD_STORED_RELAXED
#define FIELD_STORE RELAXED
#else
#define FIELD_STORE RELEASE
#endif

byte to_close[2]; /* two threads may each end a copy of one span */
byte free_slots = 1;

active proctype owner()
{
    byte id;

    for (id : 1 .. SPANS) {
end:
        atomic { free_slots > 0 -> free_slots-- }
        store(START, id, FIELD_STORE);
        store(PATH, id, FIELD_STORE);
        store(ID, id, ID_STORE);
        atomic { to_close[0] = id; to_close[1] = id }
    }
dead:
    skip
}

proctype closer(bit which)
{
    byte id;
    bit won;

end:
    do
    :: atomic { to_close[which] -> id = to_close[which]; to_close[which] = 0 }
#ifdef WRONG_CLOSED_WITHOUT_COMPARING
        atomic { store(ID, 0, RELEASE); won = 1 }
#else
        atomic {
            won = newest[ID] == id;
            if
            :: won -> store(ID, 0, RELEASE)
            :: else
            fi
        }
#endif
        atomic { free_slots = free_slots + won; assert(free_slots <= 1) }
    od;
dead:
    skip
}

init
{
    atomic { run closer(0); run closer(1) }
}

active proctype reader()
{
    byte id, start, path, id_again;

    load(id, ID, ACQUIRE);
    load(start, START, ACQUIRE);
    load(path, PATH, ACQUIRE);
#ifdef WRONG_ID_LOADED_ONCE
    id_again = id;
#else
    load(id_again, ID, RELAXED);
#endif
    assert(!id || id_again != id || (start == id && path == id))
}
