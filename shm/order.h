/* Atomic accesses to the plain, fixed-width fields of a segment. */
#ifndef SHM_ORDER_H
#define SHM_ORDER_H

#define load_relaxed(place) __atomic_load_n(place, __ATOMIC_RELAXED)
#define load_acquire(place) __atomic_load_n(place, __ATOMIC_ACQUIRE)
#define store_relaxed(place, value) __atomic_store_n(place, value, __ATOMIC_RELAXED)
#define store_release(place, value) __atomic_store_n(place, value, __ATOMIC_RELEASE)
#define add_relaxed(place, amount) __atomic_add_fetch(place, amount, __ATOMIC_RELAXED)
/* On failure `*expected` receives the value found. */
#define swap_relaxed(place, expected, value)                                                       \
    __atomic_compare_exchange_n(place, expected, value, 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED)

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

#endif
