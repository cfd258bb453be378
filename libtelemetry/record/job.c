#include "job.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "file.h"
#include "shm/ledger.h"
#include "shm/order.h"
#include "shm/run_above.h"

#define FAILURES_BETWEEN_PRUNINGS 64

static struct shm_ledger *ledger;
/* The same job's ledger in a directory that the program has since left, where it is missed. */
static struct shm_ledger *left_behind;
static uint64_t joined_job;
static uint64_t joined_directory; /* the hash of its name as given, which a setuid cannot change */

static int open_directory(const telem_options *options, bool create)
{
    char path[PATH_MAX];
    int result = file_locate(path, options->directory);

    return result != 0 ? result : file_open_directory(path, options, create);
}

static void clear_old_run(int directory, uint64_t job, struct shm_ledger *found)
{
    struct shm_ledger seen = {
        .published = load_relaxed(&found->published),
        .failed = load_relaxed(&found->failed),
        .cleared_published = load_relaxed(&found->cleared_published),
        .newest_id = load_relaxed(&found->newest_id),
        .newest_pid = load_relaxed(&found->newest_pid),
        .forker = {load_relaxed(&found->forker.pid), load_relaxed(&found->forker.start_ticks)}};

    if (!shm_ledger_has_old_run(directory, job, &seen))
        return;
    shm_ledger_remove_marks(directory, job);
    store_relaxed(&found->cleared_published, seen.published);
    store_relaxed(&found->cleared_failed, seen.failed);
}

static struct shm_ledger *map_ledger(const telem_options *options, bool create)
{
    uint64_t job = shm_job_hash(options->job);
    int directory = open_directory(options, create);

    if (directory < 0)
        return NULL;

    struct shm_ledger *found = shm_ledger_map(directory, job, create ? file_mode(options) : 0);

    if (found && job != joined_job)
        clear_old_run(directory, job, found);
    close(directory);
    return found;
}

void job_join(const telem_options *options, bool create)
{
    uint64_t job = shm_job_hash(options->job);
    uint64_t directory = shm_job_hash(options->directory);
    bool same = job == joined_job && directory == joined_directory;

    /* A ledger that was opened at load has yet to be shared with the group. */
    if (ledger && same && !options->group_readable)
        return;

    struct shm_ledger *earlier = ledger;
    struct shm_ledger *found = job ? map_ledger(options, create) : NULL;

    if (!found && same)
        return;
    if (job != joined_job) {
        left_behind = NULL;
    } else if (!same && !left_behind) {
        left_behind = earlier;
        earlier = NULL;
    }
    store_relaxed(&ledger, found);
    joined_job = job;
    joined_directory = directory;
    if (earlier)
        (void)munmap(earlier, sizeof *earlier);
}

bool job_is_joined(void)
{
    return load_relaxed(&ledger) != NULL;
}

bool job_turn_to_prune(void)
{
    if (!ledger)
        return true;

    uint64_t failed = load_relaxed(&ledger->failed);

    if (failed % FAILURES_BETWEEN_PRUNINGS == 1)
        return __atomic_exchange_n(&ledger->pruned, failed + 1, __ATOMIC_RELAXED) != failed + 1;
    return __atomic_compare_exchange_n(&ledger->pruned, &(uint64_t){0}, 1, false, __ATOMIC_RELAXED,
                                       __ATOMIC_RELAXED);
}

static void count_absence(void)
{
    if (left_behind)
        add_relaxed(&left_behind->failed, 1);
}

static void note_forker(uint32_t own_pid)
{
    if (load_relaxed(&ledger->forker.pid) == (uint64_t)getppid())
        return;

    struct shm_forker forker = shm_forker_of(own_pid);

    if (!forker.pid)
        return;
    store_relaxed(&ledger->forker.start_ticks, forker.start_ticks);
    store_relaxed(&ledger->forker.pid, forker.pid);
}

void job_count_published(const struct shm_file *file)
{
    count_absence();
    if (!ledger)
        return;
    store_relaxed(&ledger->newest_id, file->id);
    store_relaxed(&ledger->newest_pid, file->pid);
    note_forker(file->pid);
    /* Release: a reader that sees the count must find the segment's name. */
    __atomic_fetch_add(&ledger->published, 1, __ATOMIC_RELEASE);
}

/* An empty file needs no room, no mapping and no descriptor. */
static void leave_marker(const telem_options *options)
{
    char path[PATH_MAX + SHM_FILE_NAME_BYTES];

    if (file_locate(path, options->directory) != 0)
        return;
    shm_ledger_name_failure(shm_job_hash(options->job), stpcpy(path + strlen(path), "/"));
    (void)mknod(path, S_IFREG | file_mode(options), 0);
}

void job_count_failed(const telem_options *options)
{
    count_absence();
    if (ledger)
        add_relaxed(&ledger->failed, 1);
    else if (options && options->job)
        leave_marker(options);
}

static bool is_in_held_job(const telem_options *options)
{
    int directory = shm_job_is_of_run(options->job) ? open_directory(options, false) : -1;

    if (directory < 0)
        return false;

    bool is_held = shm_job_is_held(directory, joined_job);

    close(directory);
    return is_held;
}

void job_count_if_astray(const telem_options *options, const struct shm_file *file)
{
    uint64_t run;
    int directory = left_behind || is_in_held_job(options) ? -1 : shm_run_above_open(&run);

    if (directory < 0)
        return;

    /* The job of an inner run stays a part of the outer one, also if its holder was killed. */
    bool is_of_inner_run =
        shm_job_is_of_run(options->job) && shm_file_exists(directory, file, SHM_SEGMENT_SUFFIX);

    if (!is_of_inner_run)
        shm_ledger_count_failed(directory, run);
    close(directory);
}
