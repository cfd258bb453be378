/* Keeps a copy of a target in a folder, and renews it. No call waits long for the file system. */
#ifndef JOB_RENEWAL_H
#define JOB_RENEWAL_H

#include <pthread.h>

#include <telemetry/reader.h>

#define RENEWAL_DEFAULT_NS UINT64_C(5000000000)

/* Set the first three fields, and zero the rest. */
struct renewal {
    const char *folder;
    uint64_t every_ns;
    const char *job; /* the target, if it is the job that this process runs; else NULL */

    int socket;          /* to the folder's writer */
    unsigned unanswered; /* requests */
    uint64_t heard_ns;   /* since when the next answer has been awaited */
    uint64_t due_ns;
    int cause; /* the errno of the trouble that was reported last; 0 if all is well */

    bool has_thread;
    pthread_t thread;
    pthread_mutex_t lock; /* for the next two */
    pthread_cond_t stop;
    bool is_stopping;
};

/* Whether `path` ends in a slash, or is a directory. */
bool renewal_is_folder(const char *path);

/*
 * Makes the folder. False, having said why, if it can never take a copy; one that is full or hung
 * is only reported. Call it before any thread is started.
 */
bool renewal_begin(struct renewal *renewal);

/* Reports how the last copy fared, and tells whether it is time for renewal_send(). */
bool renewal_is_due(struct renewal *renewal);

/* Whether a copy would tell anything: of a process, or that some are missing. */
bool renewal_has_figures(const telem_reader *reader);

/* Hands a copy over, if the reader has figures. */
void renewal_send(struct renewal *renewal, telem_reader *reader);

/* When to ask renewal_is_due() again. */
uint64_t renewal_next_step_ns(const struct renewal *renewal);

/* Does all that for `job` on a thread, until the last copy or renewal_end(). */
void renewal_start_thread(struct renewal *renewal);

/* Leaves the last copy, with its rings. False, having said why, if it is not known to be there. */
bool renewal_send_last(struct renewal *renewal, telem_reader *reader);

/* After a renewal_begin() that succeeded. */
void renewal_end(struct renewal *renewal);

#endif
