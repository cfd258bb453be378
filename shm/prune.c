#include "shm/prune.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "shm/directory.h"
#include "shm/ledger.h"
#include "shm/segment.h"
#include "shm/strip.h"
#include "shm/unseen.h"

#define REMEMBERED_JOBS 16
#define STAT_BLOCK_BYTES 512
#define DEEPEST_NESTING 16
#define MOST_IN_ONE_PASS 4096
/* Resetters that raced with a process's exit share the baselines that it has left behind. */
#define ORPHAN_SECONDS 60

struct ended {
    struct shm_file file;
    int64_t modified_ns;
    uint64_t bytes;
};

struct job {
    int directory;
    uint64_t hash;
    unsigned depth; /* of the search through the jobs around the one that was asked about */
    bool runs;
};

struct sweep {
    int directory;
    struct shm_prune *prune;
    struct job jobs[REMEMBERED_JOBS];
    struct ended kept[SHM_PRUNE_MAX_KEPT + 1]; /* newest first */
    size_t kept_count;
    uint64_t kept_bytes;
    size_t ledger_count;
    bool has_past;
    bool has_unseen;
    bool has_live;
    uint64_t wanted_bytes; /* when making room, as are the next two */
    size_t ended_count;
    bool takes_only_rings;
};

static int open_entry(int directory, const char *name)
{
    return openat(directory, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
}

static bool is_followed_or_forking(int directory, uint64_t job)
{
    int fd = shm_ledger_open(directory, job);

    if (fd < 0)
        return false;

    bool goes_on = shm_ledger_is_awaited(fd) || shm_forker_may_fork(shm_ledger_read(fd).forker);

    close(fd);
    return goes_on;
}

static void examine_job(struct job *job);

/* NOLINTNEXTLINE(misc-no-recursion): DEEPEST_NESTING bounds it. */
static bool find_life(const char *name, void *context)
{
    struct job *job = context;
    struct shm_file file;

    if (shm_file_parse(name, SHM_SEGMENT_SUFFIX, &file) && file.job == job->hash) {
        job->runs = shm_entry_is_live(job->directory, name);
    } else if (shm_file_parse(name, SHM_NESTED_SUFFIX, &file) && file.id == job->hash &&
               job->depth < DEEPEST_NESTING) {
        struct job outer = {job->directory, file.job, job->depth + 1, false};

        examine_job(&outer);
        job->runs = outer.runs;
    }
    return !job->runs;
}

static void examine_job(struct job *job)
{
    char hold[SHM_FILE_NAME_BYTES];

    shm_job_file_name(job->hash, SHM_HOLD_SUFFIX, hold);
    job->runs = shm_entry_is_live(job->directory, hold) ||
                is_followed_or_forking(job->directory, job->hash);
    if (!job->runs && shm_directory_each(job->directory, find_life, job) != 0)
        job->runs = true;
}

static bool job_runs(struct sweep *sweep, uint64_t hash)
{
    struct job *job = &sweep->jobs[hash % REMEMBERED_JOBS];

    if (hash == sweep->prune->running_job)
        return true;
    if (job->hash != hash) {
        *job = (struct job){.directory = sweep->directory, .hash = hash};
        examine_job(job);
    }
    return job->runs;
}

/*
 * A death leaves no time behind, so segments are ordered by when they were last seen live. Else a
 * process that ran for a week and has just crashed would be the first to go.
 */
static bool has_ended(int directory, const char *name, struct ended *segment)
{
    struct shm_header header;
    struct stat status;
    int fd = open_entry(directory, name);

    if (fd < 0)
        return false;

    int live = fstat(fd, &status) == 0 ? shm_file_is_live(fd) : -errno;
    bool ended = live == 0 && pread(fd, &header, sizeof header, 0) == (ssize_t)sizeof header &&
                 header.magic == SHM_MAGIC && header.version <= SHM_VERSION && !header.saved;

    if (live == 1 && status.st_mtime < time(NULL))
        (void)futimens(fd, NULL);
    close(fd);
    if (ended) {
        segment->modified_ns = (int64_t)((uint64_t)status.st_mtim.tv_sec * 1000000000U +
                                         (uint64_t)status.st_mtim.tv_nsec);
        segment->bytes = (uint64_t)status.st_blocks * STAT_BLOCK_BYTES;
    }
    return ended;
}

static void remove_oldest(struct sweep *sweep)
{
    const struct ended *oldest = &sweep->kept[--sweep->kept_count];

    sweep->kept_bytes -= oldest->bytes;
    if (sweep->takes_only_rings) {
        sweep->prune->removed_bytes += shm_strip_rings(sweep->directory, &oldest->file);
        return;
    }

    int result = shm_file_remove(sweep->directory, &oldest->file);

    if (result == 0) {
        sweep->prune->removed_count++;
        sweep->prune->removed_bytes += oldest->bytes;
    } else if (result != -ENOENT) {
        sweep->prune->failure = result;
    }
}

static void keep(struct sweep *sweep, const struct ended *segment)
{
    size_t place = sweep->kept_count++;

    for (; place > 0 && sweep->kept[place - 1].modified_ns < segment->modified_ns; place--)
        sweep->kept[place] = sweep->kept[place - 1];
    sweep->kept[place] = *segment;
    sweep->kept_bytes += segment->bytes;
    if (sweep->kept_count > sweep->prune->keep_count)
        remove_oldest(sweep);
}

/*
 * Its maker may be just about to lock it. Under this read lock that fails, and after it the maker
 * finds the file unlinked; either way it makes another.
 */
static void remove_unowned(int directory, const char *name)
{
    struct flock lock = {.l_type = F_RDLCK, .l_whence = SEEK_SET};
    struct stat status;
    int fd = open_entry(directory, name);

    if (fd < 0)
        return;
    if (fcntl(fd, F_OFD_SETLK, &lock) == 0 && fstat(fd, &status) == 0 && status.st_nlink > 0)
        (void)unlinkat(directory, name, 0);
    close(fd);
}

static void sweep_segment(struct sweep *sweep, const char *name, struct ended *segment)
{
    bool in_running_job = segment->file.job && job_runs(sweep, segment->file.job);

    if (!in_running_job && has_ended(sweep->directory, name, segment))
        keep(sweep, segment);
    else
        sweep->has_live = true;
}

static void sweep_windows(const struct sweep *sweep, const char *name, const struct shm_file *file)
{
    struct stat status;

    if (shm_file_exists(sweep->directory, file, SHM_SEGMENT_SUFFIX) ||
        fstatat(sweep->directory, name, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return;
    if (sweep->prune->keep_count == 0 || status.st_mtime + ORPHAN_SECONDS < time(NULL))
        shm_folder_remove(sweep->directory, name);
}

/* The job whose past `name` is, or holds the baselines of; or 0. */
static uint64_t job_of_past(const char *name)
{
    struct shm_file file;

    if (shm_file_parse(name, SHM_WINDOWS_SUFFIX, &file) && file.pid == 0)
        return file.job;
    return shm_job_file_parse(name, SHM_PAST_SUFFIX);
}

static bool sweep_entry(const char *name, void *context)
{
    struct sweep *sweep = context;
    struct ended segment;

    if (shm_file_parse(name, SHM_SEGMENT_SUFFIX, &segment.file))
        sweep_segment(sweep, name, &segment);
    else if (shm_file_parse(name, SHM_UNSEEN_SUFFIX, &segment.file))
        sweep->has_unseen = true;
    else if (job_of_past(name))
        sweep->has_past = true;
    else if (shm_file_parse(name, SHM_WINDOWS_SUFFIX, &segment.file))
        sweep_windows(sweep, name, &segment.file);
    else if (shm_file_parse(name, SHM_NEW_SUFFIX, &segment.file) ||
             shm_job_file_parse(name, SHM_HOLD_SUFFIX))
        remove_unowned(sweep->directory, name);
    else if (shm_job_file_parse(name, SHM_LEDGER_SUFFIX))
        sweep->ledger_count++;
    else if (shm_file_parse(name, SHM_FORKS_SUFFIX, &segment.file) &&
             !shm_pid_lives(segment.file.pid))
        (void)unlinkat(sweep->directory, name, 0);
    return true;
}

static bool is_left_behind(struct sweep *sweep, uint64_t job)
{
    for (size_t i = 0; i < sweep->kept_count; i++) {
        if (sweep->kept[i].file.job == job)
            return false;
    }
    return job && !job_runs(sweep, job);
}

static bool sweep_past(const char *name, void *context)
{
    struct sweep *sweep = context;
    uint64_t job = job_of_past(name);
    char past[SHM_FILE_NAME_BYTES];

    if (!is_left_behind(sweep, job))
        return true;
    /* The past before its baselines, as with a segment. */
    shm_job_file_name(job, SHM_PAST_SUFFIX, past);
    (void)unlinkat(sweep->directory, past, 0);
    shm_folder_remove(sweep->directory, name);
    return true;
}

static bool sweep_accounts(const char *name, void *context)
{
    struct sweep *sweep = context;
    bool is_empty = sweep->prune->keep_count == 0 && !sweep->has_live;

    if (is_left_behind(sweep, shm_job_of_accounts(name)))
        (void)unlinkat(sweep->directory, name, 0);
    else if (is_empty && shm_job_file_parse(name, SHM_NAME_SUFFIX))
        shm_folder_remove(sweep->directory, name);
    return true;
}

int shm_prune(int directory, struct shm_prune *prune)
{
    struct sweep sweep = {.directory = directory, .prune = prune};
    int result = shm_directory_each(directory, sweep_entry, &sweep);

    while (sweep.kept_count > 1 && sweep.kept_bytes > prune->keep_bytes)
        remove_oldest(&sweep);
    if (sweep.kept_bytes > prune->keep_bytes && sweep.kept_bytes > prune->newest_bytes)
        remove_oldest(&sweep);
    if (sweep.has_unseen)
        shm_unseen_prune(directory);
    if (result != 0 || prune->failure)
        return result;
    if (sweep.has_past)
        result = shm_directory_each(directory, sweep_past, &sweep);
    if (result == 0 && sweep.ledger_count >= 2 * prune->keep_count)
        result = shm_directory_each(directory, sweep_accounts, &sweep);
    return result;
}

static bool lacks_room(const struct sweep *sweep)
{
    return sweep->prune->removed_bytes < sweep->wanted_bytes;
}

static bool take_from_entry(const char *name, void *context)
{
    struct sweep *sweep = context;
    struct ended segment;

    if (shm_file_parse(name, SHM_SEGMENT_SUFFIX, &segment.file) &&
        has_ended(sweep->directory, name, &segment)) {
        keep(sweep, &segment);
        sweep->ended_count++;
    }
    return lacks_room(sweep) && sweep->ended_count < MOST_IN_ONE_PASS;
}

/* A program waits for this, so it stops once it has enough, however long the listing is. */
static void take_from_ended(struct sweep *sweep)
{
    sweep->kept_count = 0;
    sweep->kept_bytes = 0;
    sweep->ended_count = 0;
    (void)shm_directory_each(sweep->directory, take_from_entry, sweep);
    /* The newest stays: it may be a crash to look at, and it shows that its job goes on. */
    while (lacks_room(sweep) && sweep->kept_count > 1)
        remove_oldest(sweep);
}

uint64_t shm_make_room(int directory, uint64_t bytes)
{
    struct shm_prune prune = {.keep_count = SHM_PRUNE_MAX_KEPT};
    struct sweep sweep = {
        .directory = directory, .prune = &prune, .wanted_bytes = bytes, .takes_only_rings = true};

    take_from_ended(&sweep);
    sweep.takes_only_rings = false;
    if (!lacks_room(&sweep))
        return prune.removed_bytes;
    if (sweep.ended_count)
        take_from_ended(&sweep);
    return prune.removed_bytes + shm_unseen_give_up(directory);
}
