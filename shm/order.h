/* Atomic accesses to the plain, fixed-width fields of a segment. */
#ifndef SHM_ORDER_H
#define SHM_ORDER_H

#include <stdbool.h>
#include <stdint.h>

#define load_relaxed(place) __atomic_load_n(place, __ATOMIC_RELAXED)
#define load_acquire(place) __atomic_load_n(place, __ATOMIC_ACQUIRE)
#define store_relaxed(place, value) __atomic_store_n(place, value, __ATOMIC_RELAXED)
#define store_release(place, value) __atomic_store_n(place, value, __ATOMIC_RELEASE)
#define add_relaxed(place, amount) __atomic_add_fetch(place, amount, __ATOMIC_RELAXED)
/* On failure `*expected` receives the value found. */
#define swap_relaxed(place, expected, value)                                                       \
    __atomic_compare_exchange_n(place, expected, value, 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED)

/*
 * Adds to a word that no other thread writes, and says whether its top bit is set now. Compilers
 * make five instructions of the portable form.
 */
static inline bool add_own_release(uint64_t *place, uint64_t amount) /* NOLINT(*-non-const-*) */
{
    bool top_bit;

#ifdef __x86_64__
    __asm__ volatile("addq %2, %0" : "+m"(*place), "=@ccs"(top_bit) : "er"(amount) : "memory");
#else
    uint64_t sum = *place + amount;

    store_release(place, sum);
    top_bit = sum >> 63;
#endif
    return top_bit;
}

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

#endif
