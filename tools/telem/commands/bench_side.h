/* A command that `bench` runs, and its samples. A call that returns false has said why. */
#ifndef COMMANDS_BENCH_SIDE_H
#define COMMANDS_BENCH_SIDE_H

#include "cli/output.h"
#include "commands/gate.h"

/* What all runs share. */
struct bench_setup {
    struct adapters adapters;
    const char *benchmark; /* or NULL */
    int null_fd;
    int harness_fd; /* the file behind $TELEM_SAMPLES */
    bool interrupted;
};

struct bench_side {
    char **program;
    const char *path; /* NULL: the samples are not kept */
    struct output output;
    /* A child's peak memory starts at its parent's, so samples wait in a file and not in memory. */
    struct output spool;
    struct text pending; /* the last run's samples, until they are committed to the spool */
    uint64_t kept;
    bool has_run;
};

/* Close them either way. */
bool bench_sides_open(struct bench_side *sides, size_t count, struct bench_setup *setup);
bool bench_sides_close(struct bench_side *sides, size_t count, struct bench_setup *setup);

/* `place` is for a complaint: "run 3 of 10". */
bool bench_side_run(struct bench_side *side, struct bench_setup *setup, const char *place,
                    bool keep);
bool bench_side_commit(struct bench_side *side);

/* Adds the samples that were committed. */
bool bench_side_load(const struct bench_side *side, struct suite *suite);

void bench_side_say_what_is_kept(const struct bench_side *side);

#endif
