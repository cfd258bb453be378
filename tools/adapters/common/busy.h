/*
 * The union of a device's work, whose intervals may arrive in any order. Memory is fixed: when it
 * runs out, neighbours in the older half are fused into blocks that remember how much of them was
 * busy. That is still exact for work that covers a block or misses it. Of a block that it only
 * cuts, work gains the least that it can have added, and a block is short beside its age.
 */
#ifndef ADAPTERS_COMMON_BUSY_H
#define ADAPTERS_COMMON_BUSY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { BUSY_BLOCKS = 32768 };

struct busy_block {
    uint64_t start_ns;
    uint64_t end_ns;
    uint64_t busy_ns;
};

struct busy {
    size_t count;
    struct busy_block blocks[BUSY_BLOCKS]; /* in order, and apart */
};

struct busy_growth {
    uint64_t ns;
    bool may_be_more;
};

/* Adds the interval, and returns by how much the union grew. */
struct busy_growth busy_add(struct busy *busy, uint64_t start_ns, uint64_t end_ns);

#endif
