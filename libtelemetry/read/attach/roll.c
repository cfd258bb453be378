#include "roll.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "../base/clock.h"
#include "../base/error.h"
#include "../window/lock.h"
#include "../window/window.h"
#include "directory.h"
#include "shm/ledger.h"

/* The words of a stored roll are a head, and then entries by id. */
struct roll_head {
    uint64_t accounted; /* of the ledger's count: those that were seen, or reported as missing */
    uint64_t listed_ns; /* when the last reset began its listing */
};

struct roll_entry {
    uint64_t id;
    uint64_t is_owed;
};

/* A process of the name that this reset has found. */
struct namesake {
    struct roll_entry entry;
    uint32_t pid;
    bool was_owed;
    bool is_missing;
    struct shm_file removable; /* its id is 0 unless it was kept only for a reset like this one */
};

struct roll {
    char *name;
    uint64_t rank;
    int directory;
    int folder;
    int fd;
    struct baseline_header header;
    struct list words; /* as loaded, and after roll_settle() as they are to be */
    struct roll_head last;
    struct roll_head next;
    uint64_t count; /* of the ledger, before the listing */
    struct list namesakes;
    bool lacks_memory;
};

#define HEAD_WORDS (sizeof(struct roll_head) / sizeof(uint64_t))
#define ENTRY_WORDS (sizeof(struct roll_entry) / sizeof(uint64_t))

static bool is_first(const struct roll *roll)
{
    return !roll->last.listed_ns;
}

static int compare_ids(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static struct list stored_entries(const struct roll *roll)
{
    if (is_first(roll))
        return (struct list){0};
    return (struct list){(uint64_t *)roll->words.items + HEAD_WORDS,
                         (roll->words.count - HEAD_WORDS) / ENTRY_WORDS, 0};
}

static void *find_id(const struct list *sorted, size_t size, uint64_t id)
{
    return sorted->count ? bsearch(&id, sorted->items, sorted->count, size, compare_ids) : NULL;
}

static const struct roll_entry *find_stored(const struct roll *roll, uint64_t id)
{
    struct list entries = stored_entries(roll);

    return find_id(&entries, sizeof(struct roll_entry), id);
}

/* Whoever may write the directory may write these, and a producer maps only a ledger of its own. */
static int make_folder(struct roll *roll, struct stat *like)
{
    uint64_t hash = shm_job_hash(roll->name);
    char name[SHM_FILE_NAME_BYTES];

    shm_job_file_name(hash, SHM_NAME_SUFFIX, name);

    bool made = mkdirat(roll->directory, name, S_IRWXU) == 0;
    if ((!made && errno != EEXIST) || fstat(roll->directory, like))
        return -errno;
    roll->folder = shm_name_open(roll->directory, hash);
    if (roll->folder < 0)
        return roll->folder;
    like->st_mode &= S_IRWXU | S_IRWXG;
    if (made)
        baseline_share(roll->folder, like);
    like->st_mode &= ~(mode_t)(S_IXUSR | S_IXGRP);

    int ledger = shm_ledger_open_own(roll->folder, hash, S_IRUSR | S_IWUSR);
    if (ledger < 0)
        return ledger == -EPERM || ledger == -EACCES ? 0 : ledger;
    baseline_share(ledger, like);
    close(ledger);
    return 0;
}

static int lock_and_load(struct roll *roll, const char *window, const struct stat *like)
{
    char window_file[WINDOW_FILE_NAME_BYTES];
    char name[sizeof("18446744073709551615-") + sizeof(window_file)];

    window_file_name(window, window_file);
    snprintf(name, sizeof(name), "%" PRIu64 "-%s", roll->rank + 1, window_file);

    int status =
        faccessat(roll->folder, name, F_OK, 0) ? baseline_create(roll->folder, name, like) : 0;
    if (status)
        return status;
    roll->fd = openat(roll->folder, name, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    status = roll->fd < 0 ? -errno : lock_acquire(roll->fd);
    if (!status)
        status = baseline_load(roll->fd, &roll->header, &roll->words);
    if (!status && roll->words.count >= HEAD_WORDS)
        memcpy(&roll->last, roll->words.items, sizeof(roll->last));
    return status;
}

int roll_open(struct roll **opened, const char *directory, const char *name, uint64_t rank,
              const char *window, telem_error *error)
{
    struct roll *roll = *opened = malloc(sizeof(*roll));
    struct stat like;

    if (!roll)
        return fail_memory(error);
    *roll = (struct roll){.name = strdup(name), .rank = rank, .folder = -1, .fd = -1};
    roll->directory = directory_open(directory, S_IRWXU, error);
    if (roll->directory < 0)
        return roll->directory;

    int status = roll->name ? make_folder(roll, &like) : -ENOMEM;
    if (!status)
        status = lock_and_load(roll, window, &like);
    if (status == -ETIMEDOUT)
        return FAIL(error, status,
                    "window '%.200s' of %.200s has been locked by another resetter for %d s; end "
                    "that one, or use another window",
                    window, name, LOCK_SECONDS);
    if (status == -EBADMSG)
        return FAIL(error, status,
                    "the roll of window '%.200s' is damaged; remove %s/%" PRIx64 "%s", window,
                    directory, shm_job_hash(name), SHM_NAME_SUFFIX);
    errno = -status;
    return status ? FAIL(error, status, "cannot reset window '%.200s' in %s: %m%s", window,
                         directory, window_way_out(status, WINDOW_RESET))
                  : 0;
}

static uint64_t read_ledger(const struct roll *roll)
{
    int fd = shm_ledger_open(roll->folder, shm_job_hash(roll->name));
    uint64_t count = shm_ledger_read(fd).published;

    if (fd >= 0)
        close(fd);
    return count;
}

void roll_read_count(struct roll *roll)
{
    roll->next.listed_ns = clock_ns(CLOCK_MONOTONIC);
    roll->count = read_ledger(roll);
}

bool roll_has_held_still(const struct roll *roll)
{
    return !is_first(roll) || read_ledger(roll) == roll->count;
}

static bool is_namesake(const struct roll *roll, const struct segment *segment)
{
    if (segment->process.folded || strcmp(segment->process.name, roll->name) != 0)
        return false;
    if (!segment->unlinked || segment->process.state == TELEM_STATE_RUNNING)
        return true;
    /* The roll forgets what has gone, which this reader may still have from long before. */
    return segment->mappings &&
           (find_stored(roll, segment->id) || segment->process.start_ns >= roll->last.listed_ns);
}

/* A first reset reaches back to the start of the oldest process that it would report anyway. */
static uint64_t oldest_wanted_ns(struct segment *const *segments, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (segments[i]->wanted)
            return segments[i]->process.start_unix_ns;
    }
    return UINT64_MAX;
}

static bool is_owed(const struct roll *roll, const struct segment *segment, uint64_t oldest_ns)
{
    const struct roll_entry *stored = find_stored(roll, segment->id);

    if (roll->rank != TELEM_UNKNOWN && segment->process.rank != roll->rank)
        return false;
    if (is_first(roll))
        return segment->process.start_unix_ns >= oldest_ns;
    return !stored || stored->is_owed || segment->process.state == TELEM_STATE_RUNNING;
}

int roll_choose(struct roll *roll, struct segment *const *segments, size_t count)
{
    uint64_t oldest_ns = oldest_wanted_ns(segments, count);
    int added = 0;

    roll->namesakes.count = 0;
    for (size_t i = 0; i < count; i++) {
        struct segment *segment = segments[i];

        if (!is_namesake(roll, segment))
            continue;

        struct namesake namesake = {.entry = {segment->id, is_owed(roll, segment, oldest_ns)}};
        /* Until the snapshot has it. */
        namesake.is_missing = namesake.entry.is_owed;
        namesake.was_owed = namesake.entry.is_owed;
        namesake.pid = segment->process.pid;
        roll->lacks_memory |= !list_append(&roll->namesakes, &namesake, sizeof(namesake));
        if (namesake.entry.is_owed && !segment->wanted) {
            segment->wanted = true;
            added++;
        }
    }
    list_sort(&roll->namesakes, sizeof(struct namesake), compare_ids);
    return added;
}

void roll_note_taken(struct roll *roll, const struct segment *segment, bool is_left_out)
{
    struct namesake *namesake = find_id(&roll->namesakes, sizeof(*namesake), segment->id);

    if (!namesake)
        return;
    namesake->entry.is_owed &= segment->process.state == TELEM_STATE_RUNNING;
    if (is_left_out) {
        namesake->is_missing |= is_first(roll);
        return;
    }
    namesake->is_missing = false;
    if (segment->process.state == TELEM_STATE_EXITED && segment->flags & SHM_FLAG_WAS_RESET)
        namesake->removable = (struct shm_file){segment->process.pid, segment->id, segment->job};
}

static uint64_t count_vanished(const struct roll *roll)
{
    struct list stored = stored_entries(roll);
    const struct roll_entry *entries = stored.items;
    uint64_t count = 0;

    for (size_t i = 0; i < stored.count; i++) {
        if (entries[i].is_owed &&
            !find_id(&roll->namesakes, sizeof(struct namesake), entries[i].id))
            count++;
    }
    return count;
}

struct early_forks {
    const struct roll *roll;
    uint64_t count;
    uint64_t found; /* of the owed, those that are not the forks' ancestors */
};

static bool add_early_forks(const char *name, void *context)
{
    struct early_forks *forks = context;
    const struct roll *roll = forks->roll;
    const struct namesake *namesakes = roll->namesakes.items;
    struct shm_file note;
    struct stat file;

    if (!shm_file_parse(name, SHM_FORKS_SUFFIX, &note) || note.id != shm_job_hash(roll->name) ||
        !shm_pid_lives(note.pid) || fstatat(roll->directory, name, &file, AT_SYMLINK_NOFOLLOW))
        return true;
    forks->count += (uint64_t)file.st_size;
    for (size_t i = 0; i < roll->namesakes.count; i++) {
        if (namesakes[i].was_owed && namesakes[i].pid == note.pid)
            forks->found--;
    }
    return true;
}

/* The workers of a pool that still runs, which came and went before the first reset. */
static uint64_t count_early_leavers(const struct roll *roll)
{
    const struct namesake *namesakes = roll->namesakes.items;
    struct early_forks forks = {.roll = roll};

    for (size_t i = 0; i < roll->namesakes.count; i++)
        forks.found += namesakes[i].was_owed || roll->rank != TELEM_UNKNOWN;
    shm_directory_each(roll->directory, add_early_forks, &forks);
    return forks.count > forks.found ? forks.count - forks.found : 0;
}

static bool replace_words(struct roll *roll)
{
    const struct namesake *namesakes = roll->namesakes.items;

    roll->words.count = 0;

    uint64_t *words = list_extend(&roll->words, HEAD_WORDS + roll->namesakes.count * ENTRY_WORDS,
                                  sizeof(uint64_t));
    if (!words)
        return false;
    memcpy(words, &roll->next, sizeof(roll->next));
    for (size_t i = 0; i < roll->namesakes.count; i++)
        memcpy(words + HEAD_WORDS + i * ENTRY_WORDS, &namesakes[i].entry,
               sizeof(struct roll_entry));
    return true;
}

bool roll_settle(struct roll *roll, uint64_t *missing)
{
    const struct namesake *namesakes = roll->namesakes.items;
    uint64_t accounted = roll->last.accounted;

    *missing = count_vanished(roll);
    for (size_t i = 0; i < roll->namesakes.count; i++) {
        *missing += namesakes[i].is_missing;
        accounted += !find_stored(roll, namesakes[i].entry.id);
    }
    if (is_first(roll)) {
        accounted = roll->count;
        *missing += count_early_leavers(roll);
    }
    if (accounted < roll->count) {
        *missing += roll->count - accounted;
        accounted = roll->count;
    }
    roll->next.accounted = accounted;
    return !roll->lacks_memory && replace_words(roll);
}

static int explain_write(int status, const struct roll *roll, telem_error *error)
{
    errno = -status;
    return status ? FAIL(error, status, "cannot write the roll of %.200s: %m%s", roll->name,
                         window_way_out(status, WINDOW_RESET))
                  : 0;
}

int roll_stage(struct roll *roll, telem_error *error)
{
    return explain_write(baseline_stage(roll->fd, &roll->header, &roll->words), roll, error);
}

static bool count_entry(const char *name, void *count)
{
    (void)name;
    ++*(size_t *)count;
    return true;
}

static size_t count_entries(int folder)
{
    size_t count = 0;

    return shm_directory_each(folder, count_entry, &count) ? SIZE_MAX : count;
}

/* What another window may still be owed is left for the pruning. */
static void remove_reported(const struct roll *roll)
{
    const struct namesake *namesakes = roll->namesakes.items;
    const size_t ledger_and_this_roll = 2;

    if (count_entries(roll->folder) != ledger_and_this_roll)
        return;
    for (size_t i = 0; i < roll->namesakes.count; i++) {
        if (namesakes[i].removable.id)
            shm_file_remove(roll->directory, &namesakes[i].removable);
    }
}

int roll_commit(struct roll *roll, telem_error *error)
{
    int status = explain_write(baseline_commit(roll->fd, &roll->header), roll, error);

    /* Processes leave their segments behind only while the folder's time is recent. */
    futimens(roll->folder, NULL);
    if (!status)
        remove_reported(roll);
    return status;
}

void roll_close(struct roll *roll)
{
    if (!roll)
        return;
    if (roll->fd >= 0) {
        lock_release(roll->fd);
        close(roll->fd);
    }
    if (roll->folder >= 0)
        close(roll->folder);
    if (roll->directory >= 0)
        close(roll->directory);
    free(roll->words.items);
    free(roll->namesakes.items);
    free(roll->name);
    free(roll);
}
