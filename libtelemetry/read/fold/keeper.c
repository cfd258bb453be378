#include "keeper.h"

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>

#include "../base/clock.h"
#include "fold.h"

enum {
    /* In this time the fastest of servers fills a few MiB. */
    PAUSE_NS = 25000000,
    /* While no member comes, waking up is all that there is to pay for. */
    QUIET_PAUSE_NS = 100000000,
    /* After a look that found nothing to fold, so that a large pool costs little to watch. */
    PAUSE_PER_FUTILE_NS = 20,
    LONGEST_PAUSE_NS = 500000000,
    /* A member's end does not change the directory, so a quiet one is looked at this often. */
    QUIET_SECONDS = 5,
};

struct keeper {
    const char *directory;
    pthread_t thread;
    pthread_mutex_t lock; /* of the rest */
    pthread_cond_t wake;
    uint64_t job;
    bool is_stopping;
};

/* Only a new member takes room, and that changes the directory. */
static bool has_just_changed(const char *directory)
{
    struct stat status;

    return stat(directory, &status) == 0 && status.st_mtime + 2 >= time(NULL);
}

/* Returns how long to pause. */
static uint64_t look(const char *directory, uint64_t job)
{
    uint64_t before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

    if (fold_if_due(directory, job).removed_count)
        return PAUSE_NS;

    uint64_t pause_ns = (clock_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns) * PAUSE_PER_FUTILE_NS;
    if (pause_ns > LONGEST_PAUSE_NS)
        return LONGEST_PAUSE_NS;
    return pause_ns > PAUSE_NS ? pause_ns : PAUSE_NS;
}

static void *keep(void *context)
{
    struct keeper *keeper = context;
    uint64_t pause_ns = PAUSE_NS;
    uint64_t quiet_look_due_ns = 0;

    pthread_mutex_lock(&keeper->lock);
    while (!keeper->is_stopping) {
        uint64_t due_ns = clock_ns(CLOCK_MONOTONIC) + pause_ns;
        struct timespec due = {(time_t)(due_ns / NS_PER_SECOND), (long)(due_ns % NS_PER_SECOND)};

        pthread_cond_timedwait(&keeper->wake, &keeper->lock, &due);

        uint64_t job = keeper->is_stopping ? 0 : keeper->job;
        pthread_mutex_unlock(&keeper->lock);
        pause_ns = QUIET_PAUSE_NS;
        if (job && (due_ns >= quiet_look_due_ns || has_just_changed(keeper->directory))) {
            pause_ns = look(keeper->directory, job);
            quiet_look_due_ns = due_ns + (uint64_t)QUIET_SECONDS * NS_PER_SECOND;
        }
        pthread_mutex_lock(&keeper->lock);
    }
    pthread_mutex_unlock(&keeper->lock);
    return NULL;
}

/* The program's signals are for its own threads. SIGBUS is how a file that is cut short shows. */
static int start_thread(struct keeper *keeper)
{
    sigset_t blocked;
    sigset_t before;

    sigfillset(&blocked);
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);

    int failure = pthread_create(&keeper->thread, NULL, keep, keeper);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return failure;
}

struct keeper *keeper_start(const char *directory, uint64_t job)
{
    struct keeper *keeper = malloc(sizeof(*keeper));
    pthread_condattr_t monotonic;

    if (!keeper)
        return NULL;
    *keeper =
        (struct keeper){.directory = directory, .lock = PTHREAD_MUTEX_INITIALIZER, .job = job};
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&keeper->wake, &monotonic);
    pthread_condattr_destroy(&monotonic);
    if (start_thread(keeper) == 0)
        return keeper;
    pthread_cond_destroy(&keeper->wake);
    free(keeper);
    return NULL;
}

void keeper_follow(struct keeper *keeper, uint64_t job)
{
    pthread_mutex_lock(&keeper->lock);
    keeper->job = job;
    pthread_mutex_unlock(&keeper->lock);
}

void keeper_stop(struct keeper *keeper)
{
    if (!keeper)
        return;
    pthread_mutex_lock(&keeper->lock);
    keeper->is_stopping = true;
    pthread_cond_signal(&keeper->wake);
    pthread_mutex_unlock(&keeper->lock);
    pthread_join(keeper->thread, NULL);
    pthread_cond_destroy(&keeper->wake);
    free(keeper);
}
