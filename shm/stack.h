/*
 * A thread's open spans: an array of slots, outermost first, in which a free slot has the id 0.
 * Spans can end out of order, so free slots may lie between the others. A span may move
 * to a lower slot, but no id comes back to a slot that it has left.
 *
 * A slot can also hold an entry: the thread has entered a span that began elsewhere, and the slots
 * above lie in that span instead of in those below. A borrowed entry counts only while that span is
 * open: in place of a start it has the reference of the id in the span's own slot.
 */
#ifndef SHM_STACK_H
#define SHM_STACK_H

#include <stdbool.h>

#include "shm/order.h"
#include "shm/record.h"

#define SHM_MAX_DEPTH 4096
#define SHM_LABEL_WORDS 4096

struct shm_slot {
    uint64_t id;
    uint64_t start_ns;
    uint64_t trailer; /* of the record that it will leave: its type, kind and timer */
    /* A mark's first word in the lane's labels << 32 | its bytes; the span of an entry; a site. */
    uint64_t label;
};

static inline uint64_t shm_label_place(uint32_t first_word, uint32_t bytes)
{
    return (uint64_t)first_word << 32 | bytes;
}

/* Owner thread only. A mark stores `label` and the label's words first, with release as below. */
static inline void shm_slot_open(struct shm_slot *slot, uint64_t id, uint64_t start_ns,
                                 uint64_t trailer)
{
    /* Release: a reader that sees a field reused must also see that the old id is gone. */
    store_release(&slot->start_ns, start_ns);
    store_release(&slot->trailer, trailer);
    /* Release: a reader that sees the id must find its fields. */
    store_release(&slot->id, id);
}

/* Owner thread only. An entry's trailer has the type 0, and the path as its subject. */
static inline void shm_slot_enter(struct shm_slot *slot, uint64_t id, uint64_t span, uint32_t path,
                                  shm_ref lender)
{
    /* Release: a reader that sees the word reused must also see that the old id is gone. */
    store_release(&slot->label, span);
    shm_slot_open(slot, id, lender, shm_trailer(0, 0, path, 0));
}

/* Owner thread only, for a timer's span. The flag spares every other span from clearing the site.
 */
static inline void shm_slot_locate(struct shm_slot *slot, shm_ref site)
{
    /* Release: a reader that sees the word reused must also see that the old id is gone. */
    store_release(&slot->label, site);
    /* Release: a reader that sees the flag must find the site. */
    store_release(&slot->trailer, slot->trailer | shm_trailer(0, SHM_RECORD_LOCATED, 0, 0));
}

/* Of a copy: the string of its site, or 0. */
static inline shm_ref shm_slot_site(const struct shm_slot *slot)
{
    return shm_trailer_flags(slot->trailer) & SHM_RECORD_LOCATED ? (shm_ref)slot->label : 0;
}

static inline bool shm_slot_is_entry(const struct shm_slot *slot)
{
    return !shm_trailer_type(slot->trailer);
}

/* Of a borrowed entry: the word that equals its `label` while the span is open. Otherwise 0. */
static inline shm_ref shm_slot_lender(const struct shm_slot *slot)
{
    return shm_slot_is_entry(slot) ? (shm_ref)slot->start_ns : 0;
}

/* Owner thread only. */
static inline void shm_slot_close(struct shm_slot *slot)
{
    store_relaxed(&slot->id, 0);
}

/*
 * Any process. `label`, of SHM_MAX_STRING + 1 bytes, receives a mark's label, or "" if there is
 * none. `labels` are the lane's, or NULL if it had none yet. False if the slot is free, its span
 * ended meanwhile, or its label is newer than that NULL.
 */
bool shm_slot_read(const struct shm_slot *slot, const uint64_t *labels, struct shm_slot *copy,
                   char *label);

#endif
