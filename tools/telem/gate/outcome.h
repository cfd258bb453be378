#ifndef TELEM_GATE_OUTCOME_H
#define TELEM_GATE_OUTCOME_H

/* The values are the exit statuses. */
enum outcome { OUTCOME_PASS, OUTCOME_FAIL, OUTCOME_UNDECIDED, OUTCOME_COUNT };

/* A certain failure outweighs all doubt, and any doubt rules out a pass. */
static inline enum outcome outcome_worst(enum outcome left, enum outcome right)
{
    return left == OUTCOME_FAIL || right == OUTCOME_PASS ? left : right;
}

#endif
