/* What a reader holds. */
#ifndef READ_ATTACH_READER_H
#define READ_ATTACH_READER_H

#include "../decode/reading.h"
#include "selection.h"
#include "shm/ledger.h"

/* What the last refresh found of one job. */
struct known_job {
    uint64_t hash;
    uint64_t outer; /* the one of the reader's jobs that it lies inside, or 0 */
    struct shm_ledger ledger;
    bool has_ledger;
    bool is_absorbed;           /* into the past of an outer job; its files are about to go */
    bool has_new_past;          /* since the refresh before */
    const struct segment *past; /* its first image, or NULL */
    ino_t past_inode;           /* 0 if it has no past, not even a damaged one */
    uint64_t marked_failed;     /* members that left a file, for want of the ledger */
    uint64_t listed;            /* files with the name of a segment, readable or not */
    uint64_t missing;
    uint64_t may_run; /* of those: the ones without a segment, or with one that cannot be read */
};

/* The job that is the target; see jobs.h. */
struct target_job {
    bool held;    /* at the last refresh */
    bool is_over; /* released before the last refresh, which has therefore found all of it */
    bool awaits;
    int ledger; /* while it awaits */
};

/* For a target of saved copies. */
struct copies {
    char *folder;            /* NULL if they come from one file */
    char *name;              /* of the job that they make up */
    struct list files;       /* see folder.c */
    uint64_t newest_unix_ns; /* the newest file's time */
    uint64_t damaged_count;  /* files in the folder that cannot be read */
    uint64_t dropped_processes;
    uint64_t epoch_unix_ns; /* the real time at which the time line is 0, once it has been chosen */
    bool has_epoch;
    bool is_piped;
    bool is_renewed;
};

struct telem_reader {
    struct list segments;  /* struct segment *: the processes, oldest first, and then the pasts */
    struct list set_aside; /* struct segment *: damaged ones, and a file's other ranks */
    struct list remarks;   /* telem_remark */
    struct arena remark_texts;
    struct selection selection;
    char *directory;        /* NULL if the target is a file */
    struct list jobs;       /* struct known_job; the target's comes first */
    uint64_t added_dropped; /* missing members that no ledger counts */
    struct copies copies;
    struct target_job target_job;
    struct shm_forker forker;  /* of the target's workers, while it may fork more */
    struct keeper *keeper;     /* or NULL; see fold/keeper.h */
    struct arrivals *arrivals; /* or NULL; see arrivals.h */
    struct roll *roll;         /* while a reset of a name catches up; see roll.h */
    bool is_catching_up;       /* see reader_catch_up() */
    struct scratch scratch;
};

static inline struct segment **segments_of(const struct list *list)
{
    return (struct segment **)list->items;
}

/* NULL past the last. A refresh may close it; its `id` is what stays. */
static inline struct segment *reader_segment(const telem_reader *reader, size_t index)
{
    return index < reader->segments.count ? segments_of(&reader->segments)[index] : NULL;
}

/* NULL past the last. */
static inline struct known_job *reader_job_at(const telem_reader *reader, size_t index)
{
    return index < reader->jobs.count ? (struct known_job *)reader->jobs.items + index : NULL;
}

/* NULL if the job is none of the reader's. */
struct known_job *reader_job(const telem_reader *reader, uint64_t hash);

void reader_remark(telem_reader *reader, const char *message, bool skipped);

void reader_close_superseded(telem_reader *reader);

/* Releases all that the reader holds, but for its keeper and what it awaits. */
void reader_release(telem_reader *reader);

#endif
