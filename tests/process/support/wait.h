/* Waiting for a condition in a Criterion test. */
#ifndef TESTS_SUPPORT_WAIT_H
#define TESTS_SUPPORT_WAIT_H

#include <criterion/criterion.h>
#include <stdbool.h>
#include <stdint.h>

/* CLOCK_MONOTONIC. */
uint64_t support_now_ns(void);
/* Sleeps a millisecond; false once 30 s have passed since `start_ns`. */
bool support_keep_waiting(uint64_t start_ns);

/* Evaluates `condition` until it holds; fails the test after 30 s. */
#define SUPPORT_WAIT_UNTIL(condition)                                                              \
    for (uint64_t wait_start_ns = support_now_ns(); !(condition);)                                 \
    cr_assert(support_keep_waiting(wait_start_ns), "timed out waiting for %s", #condition)

#endif
