/* What each image of a saved copy says of the copy that it was first written into. */
#ifndef SHM_COPY_H
#define SHM_COPY_H

#include <stdint.h>

enum shm_copy_flag {
    SHM_COPY_LAST = 1,      /* its writer will not renew it */
    SHM_COPY_EMPTY = 2,     /* the image is no process, and stands in for a copy that has none */
    SHM_COPY_JOINED = 4,    /* it has been saved again, as a part of a folder or a joined file */
    SHM_COPY_STALE = 8,     /* and had gone stale by then */
    SHM_COPY_ONE_RANK = 16, /* the job's other ranks were left out */
    SHM_COPY_OF_JOB = 32,   /* it was taken of a job, and so has the jobs inside that one */
};

enum { SHM_COPY_OUTER_JOBS = 4 };

struct shm_copy {
    uint64_t id;           /* random, and the same in all images of one copy */
    uint64_t every_ns;     /* how often its writer renews it; 0 for a copy that was made once */
    int64_t skew_ns;       /* when it was joined: how far its host's clock was seen to be ahead */
    uint64_t silent_ns;    /* and for how long it had not been renewed, if it was stale */
    uint32_t flags;        /* enum shm_copy_flag */
    uint32_t images_after; /* that were written after this one, so that a cut between two shows */
    /* The hashes of the nearest jobs that its own lay inside; the rest is 0. */
    uint64_t outer_jobs[SHM_COPY_OUTER_JOBS];
};

#endif
