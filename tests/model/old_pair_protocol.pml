/* A pair of formats 1 and 2, in the places 0 to SLOTS. Their rings' heads are such pairs too. */
#define SLOTS 4
#define COUNT SLOTS
#define TOTAL(count) ((count) % SLOTS)

#ifdef WRONG_TOTAL_STORED_RELAXED
#define TOTAL_STORE RELAXED
#else
#define TOTAL_STORE RELEASE
#endif
#ifdef WRONG_COUNT_STORED_RELAXED
#define COUNT_STORE RELAXED
#else
#define COUNT_STORE RELEASE
#endif
#ifdef WRONG_COUNT_LOADED_RELAXED
#define COUNT_LOAD RELAXED
#else
#define COUNT_LOAD ACQUIRE
#endif
#ifdef WRONG_TOTAL_LOADED_RELAXED
#define TOTAL_LOAD RELAXED
#else
#define TOTAL_LOAD ACQUIRE
#endif
#ifdef WRONG_ONE_UPDATE_MORE_ACCEPTED
#define UPDATES_ACCEPTED SLOTS
#else
#define UPDATES_ACCEPTED (SLOTS - 1)
#endif

#define own_count newest[COUNT]
#define own_total newest[TOTAL(own_count)]

inline pair_add(amount)
{
    store(TOTAL(own_count + 1), own_total + amount, TOTAL_STORE);
    store(COUNT, own_count + 1, COUNT_STORE)
}

byte count_again;

inline pair_read(count, total)
{
    do
    :: load(count, COUNT, COUNT_LOAD);
        load(total, TOTAL(count), TOTAL_LOAD);
        load(count_again, COUNT, RELAXED);
        if
        :: count_again - count < UPDATES_ACCEPTED -> count_again = 0; break
        :: else
        fi
    od
}
