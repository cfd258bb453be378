/* Finding segments and attaching to them. Include <telemetry/reader.h>. */
#ifndef TELEM_READER_TARGET_H
#define TELEM_READER_TARGET_H

#include <telemetry/types.h>

TELEM_BEGIN_DECLS

typedef struct telem_error {
    int code;           /* -errno; -ESRCH: the target matches nothing */
    char message[1020]; /* the thing, the cause and the way out; may hold users' raw bytes */
} telem_error;

typedef enum telem_state {
    TELEM_STATE_RUNNING,
    TELEM_STATE_EXITED, /* in order */
    TELEM_STATE_DEAD    /* no orderly exit was seen: a signal, _exit or exec */
} telem_state;

/* Of a process in a folder of saved copies, or in a file that joins several. Otherwise all 0. */
typedef struct telem_joined {
    uint64_t source;        /* the same for the processes of one host's own job; never 0 */
    uint64_t renewal_ns;    /* how often its copy is renewed; 0 if no more is to come */
    int64_t clock_skew_ns;  /* how far its host's clock is seen to be ahead of the others' */
    uint64_t missing_ranks; /* of its run; 0 if the reader has selected a rank */
    uint64_t silent_ns;     /* if it is stale: for how long its copy has not been renewed */
    uint32_t run;           /* which run of the job it is of, from 1 */
    bool stale;             /* its host has stopped renewing its copy, and has not ended */
} telem_joined;

/* The exception that ended a process, and where it was raised. */
typedef struct telem_failure {
    const char *exception;   /* the name of its type; NULL if the process has no failure */
    const char *site;        /* or NULL */
    const char *const *path; /* the timers of the spans, outermost first; NULL if unknown */
    size_t depth;
    uint64_t time_ns; /* when it ended the process */
} telem_failure;

/* Times are on telem_now_ns()'s time line. What is not known is NULL or TELEM_UNKNOWN. */
typedef struct telem_process {
    const char *id; /* of its segment; unique */
    const char *name;
    const char *job;
    const char *path;
    const char *host;
    uint64_t world_size; /* the number of ranks in its job */
    telem_joined joined;
    uint32_t pid;
    telem_state state;
    uint64_t window_sequence; /* in a snapshot: how often the window was reset */
    uint64_t start_ns;
    uint64_t start_unix_ns;
    uint64_t now_ns;         /* when it was read, also if dead; its exit; when a copy was saved */
    uint64_t last_record_ns; /* in a snapshot: the newest launch, record or open span */
    uint64_t used_bytes;     /* of the file system */
    bool memory_partial;     /* the table of live storages overflowed: memory gauges read low */
    bool saved;              /* it is read from a saved copy */
    bool forked;             /* a fork whose parent was there, or a worker of multiprocessing */
    uint64_t rank;           /* from its launcher's variables, or telem_set_rank() */
    /*
     * 0 for a process. Otherwise this is the past of a job and rank: the sum of so many ended
     * members. It has no pid, keeps its id as it grows, and is listed after the processes.
     */
    uint64_t folded;
    uint64_t unlisted_spans; /* in a snapshot: open spans that had no room to be listed */
    telem_failure failure;
} telem_process;

typedef struct telem_reader telem_reader;

/* With no target, attach to every process rather than to the only one. */
#define TELEM_ATTACH_ALL 0x1u
/* Succeed even if nothing matches yet. */
#define TELEM_ATTACH_EMPTY 0x2u
/*
 * Fold the target's jobs as their members end, on a thread of the reader's own, and not only at
 * each refresh. Such a reader cannot be used or closed in a fork.
 */
#define TELEM_ATTACH_FOLLOW 0x4u
/*
 * List also the processes that start and end between two refreshes. Their segments wait for the
 * next, up to 1,024 or 256 MiB. After a loss beyond that, one process counts as dropped for 5
 * minutes. It makes the default directory if that is missing.
 */
#define TELEM_ATTACH_AWAIT 0x8u

/*
 * Attaches to `target`: a PID, the path of a segment or saved copy, a job (all its processes) or a
 * name (its live processes, else the latest ended one). `pid:`, `job:` and `name:` settle an
 * ambiguity, which is otherwise an error. NULL means the only candidate, process or job. A NULL
 * `directory` is $TELEM_DIR or the default. A job may have no process, if it is held or all its
 * members are missing.
 *
 * The path of a folder means all the saved copies in it, as one job, and a refresh follows them.
 * "-" reads saved copies from standard input, to its end. A process that is there twice counts
 * once, and the times of all hosts are put on one time line.
 *
 * The first segment that is opened installs a SIGBUS handler, for files that are cut short while
 * they are read. It passes other faults on to the handler that was there before.
 */
TELEM_EXPORT telem_reader *telem_reader_attach(const char *directory, const char *target,
                                               unsigned flags, telem_error *error);

/* Attaches to the calling process, which must have made its segment. */
TELEM_EXPORT telem_reader *telem_reader_attach_self(telem_error *error);

/*
 * Narrows the target to the processes of `rank`, now and at every refresh. Returns 0 or -errno;
 * after -ESRCH, there is no such process until a refresh finds one.
 */
TELEM_EXPORT int telem_reader_select_rank(telem_reader *reader, uint64_t rank);

/*
 * As of the last refresh, the members that began to record and whose figures are missing: of the
 * job or saved copy that is the target or, with TELEM_ATTACH_ALL, of the jobs that run. A snapshot
 * of all the reader's processes has this count too, for its window.
 */
TELEM_EXPORT uint64_t telem_reader_dropped_processes(const telem_reader *reader);

/*
 * Raises that count, for this reader's snapshots and saved copies from now on. It is for one who
 * reads a job for the last time, and knows of members that may yet record.
 */
TELEM_EXPORT void telem_reader_add_dropped_processes(telem_reader *reader, uint64_t count);

/* Snapshots outlive their reader; cursors must be closed first. NULL is ignored. */
TELEM_EXPORT void telem_reader_close(telem_reader *reader);

/*
 * Looks for the target again: adds the processes that have started, and brings states and names up
 * to date. A process that has ended and whose segment is gone, or that no longer matches, stays for
 * one more refresh, so that its last figures can be read; one that has been folded does not.
 * Then, if it may write the directory, it folds the older ended members of the target's jobs.
 * Returns 0 or -errno.
 */
TELEM_EXPORT int telem_reader_refresh(telem_reader *reader, telem_error *error);

/*
 * The processes, oldest first; NULL past the last. Valid until the next refresh. A snapshot of a
 * window can change the list, to take in a fold or the ended processes of a name.
 */
TELEM_EXPORT const telem_process *telem_reader_process(const telem_reader *reader, size_t index);

/*
 * Whether more can come, as of the last refresh: one of the processes runs, or the process that
 * forked them does, or the target is a job that is held. Of saved copies, only while one in a
 * folder is renewed. Once it is false, a snapshot has the final figures.
 */
TELEM_EXPORT bool telem_reader_is_running(const telem_reader *reader);

/* The present on the time line of the reader's processes. For saved copies, the newest's time. */
TELEM_EXPORT uint64_t telem_reader_now_ns(const telem_reader *reader);

typedef struct telem_remark {
    const char *message;
    bool skipped; /* a file that is no readable segment; otherwise a warning */
} telem_remark;

/* What the last attach or refresh had to say; NULL past the last. Valid until the next refresh. */
TELEM_EXPORT const telem_remark *telem_reader_remark(const telem_reader *reader, size_t index);

/* Writes a compact copy of the reader's segments to `fd`. The file is a target on any machine. */
TELEM_EXPORT int telem_reader_save(telem_reader *reader, int fd, telem_error *error);

/*
 * The same for a copy that is replaced `every_ns`, so that readers of its folder can tell when that
 * has stopped. Only the last one has whole rings. The reader need have no process.
 */
TELEM_EXPORT int telem_reader_save_renewal(telem_reader *reader, int fd, uint64_t every_ns,
                                           bool is_last, telem_error *error);

/*
 * Removes the segments of ended processes, with their windows, and what killed processes left half
 * made. Jobs that still run are folded instead. Returns the number of segments removed, or -errno;
 * `freed_bytes` may be NULL.
 */
TELEM_EXPORT int telem_collect_garbage(const char *directory, uint64_t *freed_bytes,
                                       telem_error *error);

typedef struct telem_job telem_job;

/*
 * Makes the job `name` count as running, also between its processes, until released or death. If
 * the caller's $TELEM_JOB is a job that is held, `name` becomes a part of that one. Any other job
 * of the caller's counts the members of `name` as missing.
 */
TELEM_EXPORT telem_job *telem_job_hold(const char *directory, const char *name, telem_error *error);

/*
 * Ends the hold and removes the job's segments, live ones too. If readers have the job as their
 * target, the last of them does that instead: when it closes, or at its second refresh from now.
 * NULL is ignored.
 */
TELEM_EXPORT void telem_job_release(telem_job *job);

/* Ends the hold and removes nothing, as after a read that failed. NULL is ignored. */
TELEM_EXPORT void telem_job_leave(telem_job *job);

/* "running", "exited" or "dead". */
TELEM_EXPORT const char *telem_state_name(telem_state state);

TELEM_END_DECLS

#endif
