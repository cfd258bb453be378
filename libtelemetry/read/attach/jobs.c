#include "jobs.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../decode/catalog.h"
#include "../metric/metric.h"
#include "directory.h"
#include "shm/directory.h"

struct search {
    telem_reader *reader;
    int directory;
    struct list links; /* struct shm_file */
    int status;
};

/* A ledger that is not there, or not the reader's to read, leaves only the listing to go by. */
static int add_job(telem_reader *reader, int directory, uint64_t hash, uint64_t outer)
{
    struct known_job job = {.hash = hash, .outer = outer};
    int fd = shm_ledger_open(directory, hash);

    if (is_shortage(fd))
        return fd;
    job.has_ledger = fd >= 0;
    if (job.has_ledger) {
        job.ledger = shm_ledger_read(fd);
        close(fd);
    }
    return list_append(&reader->jobs, &job, sizeof(job)) ? 0 : -ENOMEM;
}

static bool note_link(const char *name, void *context)
{
    struct search *search = context;
    struct shm_file link;

    if (shm_file_parse(name, SHM_NESTED_SUFFIX, &link) &&
        !list_append(&search->links, &link, sizeof(link)))
        search->status = -ENOMEM;
    return !search->status;
}

static bool add_any_job(const char *name, void *context)
{
    struct search *search = context;
    uint64_t hash = shm_job_file_parse(name, SHM_LEDGER_SUFFIX);

    if (!note_link(name, search))
        return false;
    if (!hash)
        hash = shm_job_file_parse(name, SHM_PAST_SUFFIX);
    if (hash && !reader_job(search->reader, hash))
        search->status = add_job(search->reader, search->directory, hash, 0);
    return !search->status;
}

static int read_all(telem_reader *reader, int directory)
{
    struct search search = {.reader = reader, .directory = directory};
    int status = shm_directory_each(directory, add_any_job, &search);
    const struct shm_file *links = search.links.items;

    for (size_t i = 0; i < search.links.count; i++) {
        struct known_job *inner = reader_job(reader, links[i].id);

        if (inner)
            inner->outer = links[i].job;
    }
    free(search.links.items);
    return status ? status : search.status;
}

static void add_inner_jobs(struct search *search, uint64_t outer)
{
    const struct shm_file *links = search->links.items;

    for (size_t i = 0; !search->status && i < search->links.count; i++) {
        if (links[i].job == outer && links[i].id && !reader_job(search->reader, links[i].id))
            search->status = add_job(search->reader, search->directory, links[i].id, outer);
    }
}

int jobs_read_family(telem_reader *reader, int directory, uint64_t job)
{
    struct search search = {.reader = reader, .directory = directory};
    int status = add_job(reader, directory, job, 0);

    if (!status)
        status = shm_directory_each(directory, note_link, &search);
    for (size_t i = 0; !status && i < reader->jobs.count; i++)
        add_inner_jobs(&search, reader_job_at(reader, i)->hash);
    free(search.links.items);
    return status ? status : search.status;
}

void jobs_let_go(telem_reader *reader)
{
    struct target_job *job = &reader->target_job;

    if (!job->awaits)
        return;
    close(job->ledger);
    job->awaits = false;

    int directory = directory_open(reader->directory, 0, NULL);
    if (directory >= 0) {
        directory_remove_if_released(directory, shm_job_hash(reader->selection.text));
        close(directory);
    }
}

/* Its directory has gone, and others may have come and gone since: one at least is missing. */
static uint64_t count_lost_with(const telem_reader *reader, const struct shm_ledger *ledger)
{
    uint64_t count = shm_saturating_sum(shm_ledger_published(ledger), shm_ledger_failed(ledger));

    for (size_t i = 0; i < reader->segments.count; i++) {
        if (count && reader_segment(reader, i)->process.state == TELEM_STATE_RUNNING)
            count--;
    }
    return count ? count : 1;
}

void jobs_review_target(telem_reader *reader)
{
    struct target_job *job = &reader->target_job;
    struct stat file;

    if (job->is_over)
        jobs_let_go(reader);
    if (!job->awaits || fstat(job->ledger, &file) || file.st_nlink)
        return;

    struct shm_ledger deleted = shm_ledger_read(job->ledger);
    if (!deleted.released)
        reader->added_dropped =
            shm_saturating_sum(reader->added_dropped, count_lost_with(reader, &deleted));
    close(job->ledger);
    job->awaits = false;
}

/*
 * A job's holder removes it as soon as it ends, which may be long before this reader looks again.
 * So the reader awaits it, until the refresh after the one that has found all of it.
 */
static int follow_target(telem_reader *reader, int directory)
{
    struct target_job *job = &reader->target_job;
    uint64_t hash = shm_job_hash(reader->selection.text);

    /* Before the counts and the listing: once the hold is seen gone, no process may be missed. */
    job->held = shm_job_is_held(directory, hash);
    if (!job->awaits && !job->is_over) {
        job->ledger = shm_ledger_open(directory, hash);
        job->awaits = job->ledger >= 0;
        if (job->awaits)
            shm_ledger_await(job->ledger);
    }

    int status = jobs_read_family(reader, directory, hash);
    if (!status && !reader->is_catching_up)
        job->is_over = reader_job_at(reader, 0)->ledger.released && !job->held;
    return status;
}

int jobs_read(telem_reader *reader, int directory)
{
    enum target_kind kind = reader->selection.kind;

    reader->jobs.count = 0;
    if (kind == TARGET_JOB || kind == TARGET_WORD)
        return follow_target(reader, directory);
    return kind == TARGET_ALL ? read_all(reader, directory) : 0;
}

static const struct known_job *outermost(const telem_reader *reader, const struct known_job *job)
{
    /* Links are untrusted, and may form a circle. */
    for (size_t steps = 0; steps < reader->jobs.count && reader_job(reader, job->outer); steps++)
        job = reader_job(reader, job->outer);
    return job;
}

bool jobs_name_inner_members(telem_reader *reader, int directory)
{
    char held_name[TELEM_MAX_STRING + 1];

    for (size_t i = 0; i < reader->segments.count; i++) {
        struct segment *segment = reader_segment(reader, i);
        const struct known_job *job = reader_job(reader, segment->job);
        const char *name = reader->selection.text;

        if (!job || !job->outer || segment->outer_job)
            continue;
        if (reader->selection.kind == TARGET_ALL) {
            if (!directory_read_held_name(directory, outermost(reader, job)->hash, held_name))
                continue;
            name = held_name;
        }
        segment->outer_job = arena_text(&segment->catalog->arena, name, strlen(name));
        if (!segment->outer_job)
            return false;
        segment->process.job = segment->outer_job;
    }
    return true;
}

/* Segments that go because their job was released are no loss. */
static bool is_unreleased(int directory, uint64_t job)
{
    int fd = shm_ledger_open(directory, job);
    bool unreleased = fd >= 0 ? !shm_ledger_read(fd).released : fd != -ENOENT;

    if (fd >= 0)
        close(fd);
    return unreleased;
}

struct found_members {
    uint64_t count;
    bool one_runs;
};

static struct found_members find_members(const telem_reader *reader, uint64_t job)
{
    struct found_members found = {0};

    for (size_t i = 0; i < reader->segments.count; i++) {
        const struct segment *segment = reader_segment(reader, i);
        bool running = segment->process.state == TELEM_STATE_RUNNING;

        if (segment->job != job || segment->process.folded || segment->superseded)
            continue;
        found.count += running || !segment->unlinked;
        found.one_runs |= running;
    }
    return found;
}

/* Whether the reader's target is the poorer for the members that the job lacks. */
static bool is_of_concern(const telem_reader *reader, int directory, const struct known_job *job,
                          bool one_runs)
{
    if (job->is_absorbed)
        return false;
    /* A job that is folded or removed loses its link first. */
    if (job->outer && !shm_file_exists(directory, &(struct shm_file){0, job->hash, job->outer},
                                       SHM_NESTED_SUFFIX))
        return false;
    if (reader->selection.kind != TARGET_ALL)
        return true;
    return (one_runs || shm_job_is_held(directory, job->hash)) &&
           is_unreleased(directory, job->hash);
}

static void balance(const telem_reader *reader, int directory, struct known_job *job)
{
    struct found_members found = find_members(reader, job->hash);
    uint64_t folded = job->past && !job->past->fault ? job->past->own_folded : 0;
    uint64_t unfolded = saturating_subtract(shm_ledger_published(&job->ledger), folded);
    uint64_t expected = unfolded > job->listed ? unfolded : job->listed;
    uint64_t failed = shm_saturating_sum(shm_ledger_failed(&job->ledger), job->marked_failed);

    /* Another reader, the last, may be removing the job that this one has let go. */
    if (reader->target_job.is_over && !reader->target_job.awaits)
        expected = found.count;
    else if (job->outer && !job->has_ledger && !expected)
        expected = 1;
    job->missing = shm_saturating_sum(failed, saturating_subtract(expected, found.count));
    if (job->missing && !is_of_concern(reader, directory, job, found.one_runs))
        job->missing = 0;
    job->may_run = shm_saturating_sum(failed, saturating_subtract(job->listed, found.count));
    if (job->may_run > job->missing)
        job->may_run = job->missing;
}

void jobs_balance(telem_reader *reader, int directory)
{
    for (size_t i = 0; i < reader->jobs.count; i++)
        balance(reader, directory, reader_job_at(reader, i));
}
