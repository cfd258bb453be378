/*
 * shm/histogram.h: the newest sample is only noted, and the next pays it in. For each bucket a
 * reader finds all samples up to the note that it saw, and none that has not been noted.
 */
#define SAMPLES (4 + 3 * SOAK)
#define BUCKETS 2
#define NOWHERE BUCKETS
#define OWED (BUCKETS + 1)
#define PLACES (BUCKETS + 2)
#define STORES (2 * SAMPLES)
#include "memory.pml"

#ifdef WRONG_NOTE_STORED_RELAXED
#define NOTE_STORE RELAXED
#else
#define NOTE_STORE RELEASE
#endif
#ifdef WRONG_NOTE_LOADED_RELAXED
#define NOTE_LOAD RELAXED
#else
#define NOTE_LOAD ACQUIRE
#endif

/* The note 0 refers to NOWHERE. */
#define NOTE(count, bucket) (4 * (count) + (bucket) + 1)
#define BUCKET_OF(note) ((note) == 0 -> NOWHERE : (note) % 4 - 1)

active proctype writer()
{
    byte bucket;

    do
    :: stores < STORES ->
        if
        :: bucket = 0
        :: bucket = 1
        fi;
        store(BUCKET_OF(newest[OWED]), newest[BUCKET_OF(newest[OWED])] + 1, RELAXED);
        store(OWED, NOTE(newest[bucket], bucket), NOTE_STORE)
    :: else -> break
    od;
dead:
    bucket = 0
}

inline check(count, bucket)
{
    d_step {
        for (number : 1 .. stores) {
            if
            :: stored_place[number] == OWED && BUCKET_OF(stored_value[number]) == bucket ->
                noted++;
                seen = seen + (number <= loaded[OWED])
            :: else
            fi
        }
        assert(seen <= count && count <= noted);
        seen = 0;
        noted = 0;
        number = 0
    }
}

active proctype reader()
{
    byte note, bucket, count, number, seen, noted;

    load(note, OWED, NOTE_LOAD);
    for (bucket : 0 .. BUCKETS - 1) {
        load(count, bucket, RELAXED);
#ifdef WRONG_NOTE_ALWAYS_ADDED
        count = count + (BUCKET_OF(note) == bucket);
#else
        count = count + (note == NOTE(count, bucket));
#endif
        check(count, bucket)
    }
}
