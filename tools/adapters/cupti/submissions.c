#include "cupti/submissions.h"

#include <pthread.h>
#include <stdatomic.h>

#include "common/adapter.h"
#include "common/process.h"

enum { NOTES_AT_ONCE = 64 };

/* Passes to a new thread when its thread has ended. */
struct stock {
    struct submission *at_hand;
    struct submission *_Atomic returned;
    struct stock *older;
    _Atomic bool taken;
};

static struct submission *_Atomic published;
static struct stock *newest_stock; /* under process_lock() */
static pthread_key_t stock_key;
static _Thread_local struct stock *own_stock;

/* Notes on their way back to one stock. */
static struct submission *used_first;
static struct submission *used_last;

static void give_up(void *stock)
{
    own_stock = NULL;
    ((struct stock *)stock)->taken = false;
}

void submissions_init(void)
{
    pthread_key_create(&stock_key, give_up);
}

static struct stock *free_stock(void)
{
    for (struct stock *stock = newest_stock; stock; stock = stock->older)
        if (!stock->taken)
            return stock;
    return NULL;
}

static struct stock *add_stock(void)
{
    struct stock *stock = adapter_allocate(sizeof(*stock));

    if (stock) {
        stock->older = newest_stock;
        newest_stock = stock;
    }
    return stock;
}

static struct stock *find_stock(void)
{
    struct stock *stock;

    process_lock();
    stock = free_stock();
    if (!stock)
        stock = add_stock();
    if (stock)
        stock->taken = true;
    process_unlock();
    pthread_setspecific(stock_key, stock);
    own_stock = stock;
    return stock;
}

static struct submission *refill(struct stock *stock)
{
    /* Acquire: see push(). */
    struct submission *notes =
        atomic_exchange_explicit(&stock->returned, NULL, memory_order_acquire);

    if (notes)
        return notes;
    notes = adapter_allocate(NOTES_AT_ONCE * sizeof(*notes));
    for (size_t index = 0; notes && index < NOTES_AT_ONCE; index++) {
        notes[index].next = index + 1 < NOTES_AT_ONCE ? &notes[index + 1] : NULL;
        notes[index].stock = stock;
    }
    return notes;
}

struct submission *submissions_new(void)
{
    struct stock *stock = own_stock ? own_stock : find_stock();

    if (!stock)
        return NULL;

    struct submission *note = stock->at_hand ? stock->at_hand : refill(stock);

    if (note)
        stock->at_hand = note->next;
    return note;
}

/* A stack is only ever emptied whole, so a top that has come back does no harm. */
static void push(struct submission *_Atomic *top, struct submission *first, struct submission *last)
{
    struct submission *below = atomic_load_explicit(top, memory_order_relaxed);

    /* Release: whoever takes the note must find it whole, and this thread done with it. */
    do
        last->next = below;
    while (!atomic_compare_exchange_weak_explicit(top, &below, first, memory_order_release,
                                                  memory_order_relaxed));
}

void submissions_publish(struct submission *note)
{
    push(&published, note, note);
}

struct submission *submissions_take(void)
{
    /* Acquire: see push(). */
    struct submission *note =
        published ? atomic_exchange_explicit(&published, NULL, memory_order_acquire) : NULL;
    struct submission *reversed = NULL;

    while (note) {
        struct submission *below = note->next;

        note->next = reversed;
        reversed = note;
        note = below;
    }
    return reversed;
}

void submissions_finish_recycling(void)
{
    if (used_first)
        push(&used_first->stock->returned, used_first, used_last);
    used_first = NULL;
}

void submissions_recycle(struct submission *note)
{
    if (used_first && used_first->stock != note->stock)
        submissions_finish_recycling();
    if (!used_first)
        used_last = note;
    note->next = used_first;
    used_first = note;
}
