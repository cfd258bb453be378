/* How many segments each job has, by their names alone: all that most looks for a fold cost. */
#ifndef READ_FOLD_CENSUS_H
#define READ_FOLD_CENSUS_H

#include <stdint.h>

#include "../base/arena.h"

struct member_count {
    uint64_t job;
    size_t count; /* with those of the jobs just inside it */
};

/* Appends a struct member_count for each job. With no memory, it leaves some out. */
void census_take(int directory, struct list *counts);

#endif
