/* Runs a program, with all its children, as a job of its own. */
#ifndef JOB_JOB_H
#define JOB_JOB_H

#include <telemetry/reader.h>

#include "base/text.h"
#include "job/adapters.h"
#include "job/survivors.h"

struct job;

/* "job:" and a new name. */
struct job_target {
    char text[256];
};

struct job_target job_choose_target(void);

struct job_options {
    const struct job_target *target; /* NULL: a new one */
    char *const *program;            /* argv; looked up in PATH */
    const struct adapters *adapters; /* NULL: none */
    bool null_stdin;                 /* the program reads /dev/null */
    int stdout_fd;                   /* where the program's stdout goes; 0: to telem's */
    unsigned take_flags;             /* for the final snapshot: TELEM_TAKE_FIGURES_ONLY or 0 */

    /*
     * If set, called once the program has started, with a reader of the job. It may poll the job.
     */
    void (*watch)(void *context, struct job *job, telem_reader *reader);
    /*
     * If set, called with the same reader after the final snapshot. False: it has failed to read.
     */
    bool (*finish)(void *context, telem_reader *reader);
    void *context;
};

struct job_result {
    int status;      /* the program's, 128 + its signal, or 125 to 127 if job_run() failed */
    int signal;      /* that killed the program, or 0 */
    int interrupted; /* the SIGINT, SIGTERM, SIGHUP or SIGQUIT that telem got meanwhile, or 0 */
    uint64_t wall_ns;
    uint64_t user_ns; /* these three include the children that the program waited for */
    uint64_t system_ns;
    uint64_t peak_rss_bytes;
    bool unfinished;       /* the options' `finish` failed */
    size_t survivor_count; /* members that outlived the wait, and count as dropped */
    char first_survivor[SURVIVOR_NAME_SIZE];
    /* The whole lives of the job's processes, of which there may be none. The caller frees it. */
    telem_snapshot *snapshot;
};

/*
 * Runs the program to its end, passing on signals, and briefly awaits the members that outlive it.
 * Then takes the snapshot and removes the job's segments. Returns true however the program ended;
 * false, having said why and with no snapshot, if it could not be run or read. Segments that could
 * not be read are left where they are.
 */
bool job_run(const struct job_options *options, struct job_result *result);

/* For `watch`: whether the program runs, or a child of it is awaited. Never blocks. */
bool job_is_running(struct job *job);

/* Says why `program` cannot be run, given the errno. */
void job_refuse_program(const char *program, int cause);

/* Says so if members still ran when the snapshot was taken. */
void job_remark_on_survivors(const struct job_result *result);

/* Appends "exited with status 3" or "was killed by SIGSEGV (Segmentation fault)". */
void job_describe_end(struct text *out, const struct job_result *result);

#endif
