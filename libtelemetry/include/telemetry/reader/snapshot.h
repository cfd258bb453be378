/* Snapshots, windows and snapshot JSON. Include <telemetry/reader.h>. */
#ifndef TELEM_READER_SNAPSHOT_H
#define TELEM_READER_SNAPSHOT_H

#include <telemetry/reader/metric.h>
#include <telemetry/reader/target.h>

TELEM_BEGIN_DECLS

/* Owns all that its calls return. Any number of threads may read one. */
typedef struct telem_snapshot telem_snapshot;

typedef struct telem_launch_record {
    const char *kernel;
    const char *precision;
    uint64_t time_ns; /* its start */
    uint64_t duration_ns;
    uint32_t pid;
    uint32_t tid;
    uint64_t device;
    uint64_t stream;
    const telem_value *shape;
    size_t shape_count;
    const telem_value *tuning;
    size_t tuning_count;
    const telem_label *labels; /* of its kernel */
    size_t label_count;
    const char *process_id; /* in joined copies, whose hosts use the same PIDs; else NULL */
} telem_launch_record;

typedef struct telem_submission {
    const telem_label *labels; /* of its provider instance */
    size_t label_count;
    uint64_t time_ns;
    uint32_t pid;
    uint32_t tid;
    const telem_range *ranges;
    size_t range_count;
    const char *process_id; /* as a launch's */
} telem_submission;

/* Those of a process come thread by thread, outermost first; then its detached ones, oldest first.
 */
typedef struct telem_open_span {
    const char *name;       /* its timer's, or a mark's label; NULL for a mark that has none */
    const char *process_id; /* as a launch's */
    uint32_t pid;
    uint32_t tid;   /* that began it */
    uint32_t depth; /* among that thread's; 0 if it is detached */
    telem_span_kind kind;
    uint64_t id;
    uint64_t start_ns;
    uint64_t elapsed_ns;
    uint64_t parent; /* the id of the span that it lies in, or 0 */
    const char *const
        *path; /* the timers around it and its own, outermost first; NULL if unknown */
    size_t path_depth;
    const char *site; /* the line of Python that began it, or NULL */
    bool detached;
    bool is_async; /* detached only because its code may pause: see TELEM_SPAN_ASYNC */
} telem_open_span;

/* The newest span of one timer that a thread has ended. */
typedef struct telem_recent_span {
    const char *name; /* its timer's */
    uint64_t parent;  /* the id of the span that it lay in, or 0 */
    uint64_t end_ns;
} telem_recent_span;

/* A thread that has recorded and not ended, or that was there when its process ended. */
typedef struct telem_thread {
    const char *name;
    uint32_t pid;
    uint32_t tid;
    const char *last_kernel;     /* launched or submitted last, whatever the window */
    uint64_t last_kernel_age_ns; /* how long ago */
    uint64_t last_record_ns;     /* its newest launch, record or open span */
    /* Snapshot JSON lacks these three. */
    const char *last_span;  /* the timer of the one that it ended last; NULL if that is unknown */
    uint64_t last_parent;   /* the id of the span that this lay in, or 0 */
    uint64_t busy_ns;       /* its timers' total, with that of threads that had its lane before */
    const char *process_id; /* as a launch's */
    /*
     * Nor has it these, which only a process that has had detached spans fills in. After
     * `before_recent_ns`, the thread has ended spans of these few timers, and recorded nothing
     * else but launches. The newest comes first.
     */
    const telem_recent_span *recent;
    size_t recent_count;
    uint64_t before_recent_ns;
} telem_thread;

/* Recording calls that failed for one cause, such as "name_too_long". */
typedef struct telem_error_count {
    const char *cause;
    uint64_t count;
    const char *advice; /* see telem_cause_advice() */
} telem_error_count;

/* Why a figure of a snapshot may be too low. */
typedef struct telem_cause {
    const char *name;
    const char *advice; /* see telem_cause_advice() */
} telem_cause;

typedef struct telem_summary {
    const char *window; /* NULL: the processes' whole lives, or a difference */
    uint64_t duration_ns;
    uint64_t dropped_launches;    /* left the rings, but are in the kernels' figures */
    uint64_t dropped_submissions; /* left the rings, but are in their counter */
    uint64_t dropped_samples;     /* missing from the figures */
    size_t process_count;
    size_t metric_count;
    size_t launch_count;
    size_t submission_count;
    size_t open_span_count;
    size_t thread_count;
    size_t error_count;
    uint64_t dropped_processes; /* members of the job whose figures are missing */
    size_t incomplete_count;    /* 0: the figures are exact */
    size_t op_count;
    const char *benchmark; /* this and the next two: see telem_snapshot_describe() */
    uint64_t iterations;
    size_t context_count;
    uint64_t wall_ns; /* from JSON: the three of its "run", which is not written out again */
    uint64_t cpu_ns;
    uint64_t peak_memory_bytes;
    uint64_t folded_processes; /* ended members that are in the figures, and not listed singly */
} telem_summary;

#define TELEM_DEFAULT_WINDOW "default"

/* Also lock the window, until telem_snapshot_commit() or telem_snapshot_free(). */
#define TELEM_TAKE_FOR_RESET 0x1u
/* Figures only: list no launches, submissions, open spans or threads, and count none as dropped. */
#define TELEM_TAKE_FIGURES_ONLY 0x2u
/* List no launches or submissions, but still count those that have left the rings. */
#define TELEM_TAKE_NO_LAUNCHES 0x4u
/* Neither list nor count them, which spares copying the rings. Threads and open spans stay. */
#define TELEM_TAKE_NO_EVENTS 0x8u
/* Give no metric any rows. Not for a reset. */
#define TELEM_TAKE_NO_ROWS 0x10u
/* List no kernels, ops or rows, which a sum or difference of it still has. Only with no window. */
#define TELEM_TAKE_FOR_SUM 0x20u
/* List no gauges, also in a sum or difference of it. */
#define TELEM_TAKE_NO_GAUGES 0x40u
/* List no kernels, ops or rows, and spare reading them. Not for a reset, a sum or a difference. */
#define TELEM_TAKE_NO_KERNELS 0x80u

/*
 * The figures since `window` was last reset, summed over the reader's processes. With `window` NULL
 * they are those of the processes' whole lives, which no reset changes.
 */
TELEM_EXPORT telem_snapshot *telem_snapshot_take(telem_reader *reader, const char *window,
                                                 unsigned flags, telem_error *error);

/*
 * The same for the processes of one rank, of which there may be none. Not for a reset. It counts
 * all of the job's dropped processes, since their ranks are not known.
 */
TELEM_EXPORT telem_snapshot *telem_snapshot_take_rank(telem_reader *reader, uint64_t rank,
                                                      const char *window, unsigned flags,
                                                      telem_error *error);

/* The same for one process, by its index in telem_reader_process(). It counts none as dropped. */
TELEM_EXPORT telem_snapshot *telem_snapshot_take_process(telem_reader *reader, size_t index,
                                                         const char *window, unsigned flags,
                                                         telem_error *error);

/*
 * The same with no window, and quicker if `earlier` is a snapshot of that process alone from this
 * reader: of the histograms it reads only what has changed since. `earlier` may be NULL.
 */
TELEM_EXPORT telem_snapshot *telem_snapshot_take_again(telem_reader *reader, size_t index,
                                                       const telem_snapshot *earlier,
                                                       unsigned flags, telem_error *error);

/*
 * Resets the window of a snapshot taken TELEM_TAKE_FOR_RESET: the next starts at exactly the values
 * that this one reports. Store the snapshot first, and a failure loses nothing. Fails for a
 * filtered snapshot.
 */
TELEM_EXPORT int telem_snapshot_commit(telem_snapshot *snapshot, telem_error *error);

/* Starts `window` afresh, discarding its figures. */
TELEM_EXPORT int telem_reader_reset(telem_reader *reader, const char *window, telem_error *error);

/* Returns the snapshot, which now lasts until one more telem_snapshot_free(). Any thread. */
TELEM_EXPORT telem_snapshot *telem_snapshot_hold(telem_snapshot *snapshot);

/* NULL is ignored. A window that was locked and not committed stays as it was. */
TELEM_EXPORT void telem_snapshot_free(telem_snapshot *snapshot);

/*
 * What was recorded between two snapshots, process by process: one that `earlier` lacks counts from
 * zero, and one that `later` lacks is left out, and dropped if it was running. If the past of its
 * job and rank has grown, it has moved there and counts once; those that the past cannot hold are
 * dropped. Gauges, open spans and threads are those of `later`. Snapshots from JSON hold only sums:
 * with one of them no reset may lie in between and no process be missing from `later`, and the
 * result lists no launches or submissions.
 */
TELEM_EXPORT telem_snapshot *telem_snapshot_diff(const telem_snapshot *later,
                                                 const telem_snapshot *earlier, telem_error *error);

/*
 * One snapshot over the processes of several, which were taken with no window and not filtered, and
 * may be freed. It lists no launches or submissions, and can be subtracted like one that was taken.
 * `dropped_processes` is as from telem_reader_dropped_processes().
 */
TELEM_EXPORT telem_snapshot *telem_snapshot_sum(const telem_snapshot *const *snapshots,
                                                size_t count, uint64_t dropped_processes,
                                                telem_error *error);

/*
 * Keeps the metrics, ops, launches and open spans whose name matches one of the fnmatch(3) `globs`,
 * and the submissions if "submissions" does. With no globs it does nothing. An incomplete snapshot
 * stays so, and counters of bytes keep the metrics that tell of hidden ones. It changes the
 * snapshot in place, so pointers to its items no longer hold, and no other thread may be reading
 * it.
 */
TELEM_EXPORT void telem_snapshot_filter(telem_snapshot *snapshot, const char *const *globs,
                                        size_t glob_count);

/*
 * Makes the snapshot a sample of `benchmark` that holds so many `iterations`; NULL and
 * TELEM_UNKNOWN leave either as it was. `context` is copied into the snapshot's, replacing values
 * of the same key. No other thread may be reading the snapshot. Returns 0 or -errno.
 */
TELEM_EXPORT int telem_snapshot_describe(telem_snapshot *snapshot, const char *benchmark,
                                         uint64_t iterations, const telem_label *context,
                                         size_t context_count);

/*
 * Adds to the context what is known of where the caller runs: "host", "cpu", and "commit" from
 * $TELEM_COMMIT, $GITHUB_SHA or $CI_COMMIT_SHA. Returns 0 or -errno.
 */
TELEM_EXPORT int telem_snapshot_describe_host(telem_snapshot *snapshot);

TELEM_EXPORT const telem_summary *telem_snapshot_summary(const telem_snapshot *snapshot);

/*
 * Each returns NULL past the last. Processes are sorted by rank, then age; metrics by kind, name,
 * then labels or precision; launches and submissions by time; open spans by process, thread and
 * depth; causes and the context by name.
 */
TELEM_EXPORT const telem_process *telem_snapshot_process(const telem_snapshot *snapshot,
                                                         size_t index);
TELEM_EXPORT const telem_metric *telem_snapshot_metric(const telem_snapshot *snapshot,
                                                       size_t index);
TELEM_EXPORT const telem_launch_record *telem_snapshot_launch(const telem_snapshot *snapshot,
                                                              size_t index);
TELEM_EXPORT const telem_submission *telem_snapshot_submission(const telem_snapshot *snapshot,
                                                               size_t index);
TELEM_EXPORT const telem_open_span *telem_snapshot_open_span(const telem_snapshot *snapshot,
                                                             size_t index);
TELEM_EXPORT const telem_thread *telem_snapshot_thread(const telem_snapshot *snapshot,
                                                       size_t index);
TELEM_EXPORT const telem_error_count *telem_snapshot_error(const telem_snapshot *snapshot,
                                                           size_t index);

TELEM_EXPORT const telem_metric *telem_snapshot_op(const telem_snapshot *snapshot, size_t index);
TELEM_EXPORT const telem_cause *telem_snapshot_incomplete(const telem_snapshot *snapshot,
                                                          size_t index);
TELEM_EXPORT const telem_label *telem_snapshot_context(const telem_snapshot *snapshot,
                                                       size_t index);

/* What happened and the way out, as a clause without a full stop. Never NULL. */
TELEM_EXPORT const char *telem_cause_advice(const char *cause);

/* The counter, gauge or timer with exactly these labels, in any order, or NULL. */
TELEM_EXPORT const telem_metric *telem_snapshot_find(const telem_snapshot *snapshot,
                                                     telem_kind kind, const char *name,
                                                     const telem_label *labels, size_t label_count);

/* The kernel with this name and precision, which may be NULL, and no labels; or NULL. */
TELEM_EXPORT const telem_metric *
telem_snapshot_find_kernel(const telem_snapshot *snapshot, const char *name, const char *precision);

/* The metric or op that telem_metric_compare() finds equal to `key`, or NULL. */
TELEM_EXPORT const telem_metric *telem_snapshot_lookup(const telem_snapshot *snapshot,
                                                       const telem_metric *key);

/* For a counter X_hits with a counter X_misses of the same labels: hits over both. Else NaN. */
TELEM_EXPORT double telem_snapshot_hit_rate(const telem_snapshot *snapshot,
                                            const telem_metric *hits);

/* One line of snapshot JSON, without the newline. Release it with free(). */
TELEM_EXPORT char *telem_snapshot_to_json(const telem_snapshot *snapshot, telem_error *error);

/*
 * Parses the JSON object at the start of `text`. With `consumed` NULL only white space may follow;
 * otherwise it receives the object's end, or on failure the place of the fault.
 */
TELEM_EXPORT telem_snapshot *telem_snapshot_from_json(const char *text, size_t length,
                                                      size_t *consumed, telem_error *error);

/*
 * A snapshot that holds only these gauges, for figures that something else measured. `incomplete`,
 * unless NULL, is the name of a cause. The strings are copied.
 */
TELEM_EXPORT telem_snapshot *telem_snapshot_from_gauges(const char *const *names,
                                                        const double *levels, size_t count,
                                                        const char *incomplete, telem_error *error);

/*
 * Writes `text` as a JSON string, quotes included, with snprintf()'s contract; NULL gives null. A
 * byte that is not UTF-8 becomes the four characters \xNN.
 */
TELEM_EXPORT size_t telem_json_quote(char *out, size_t capacity, const char *text);

TELEM_END_DECLS

#endif
