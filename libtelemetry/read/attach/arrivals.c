#include "arrivals.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../base/clock.h"
#include "../metric/metric.h"
#include "shm/unseen.h"

/* So that a loss shows to one who looks at the figures only now and then. */
enum { LOSS_SECONDS = 300 };

struct arrivals {
    int directory;       /* whose description holds the locks; or negative */
    struct list seen;    /* struct shm_file, by id: those of the last listing */
    struct list listing; /* likewise, of this one so far */
    uint64_t seen_ns;    /* when the last listing began, by the clock that stamps files */
    uint64_t listing_ns; /* and this one */
    uint64_t lossy_ns;   /* up to then, listings count as having a loss */
    bool has_listed;
    bool has_unseen; /* in this listing */
};

struct arrivals *arrivals_new(void)
{
    struct arrivals *arrivals = malloc(sizeof(*arrivals));

    if (arrivals)
        *arrivals = (struct arrivals){.directory = -1, .seen_ns = clock_ns(CLOCK_REALTIME_COARSE)};
    return arrivals;
}

/* With a `length` of 0, for all further ids too. */
static void set_lock(const struct arrivals *arrivals, short type, uint64_t id, off_t length)
{
    struct flock lock = {.l_type = type, .l_start = shm_awaiting_byte(id), .l_len = length};

    fcntl(arrivals->directory, F_OFD_SETLK, &lock);
}

static void let_go(struct arrivals *arrivals)
{
    if (arrivals->directory < 0)
        return;
    set_lock(arrivals, F_UNLCK, 0, 0);
    shm_unseen_prune(arrivals->directory);
    close(arrivals->directory);
    arrivals->directory = -1;
}

static bool holds_directory(const struct arrivals *arrivals, const char *path)
{
    struct stat held;
    struct stat named;

    if (arrivals->directory < 0 || fstat(arrivals->directory, &held) || stat(path, &named))
        return false;
    return held.st_dev == named.st_dev && held.st_ino == named.st_ino;
}

void arrivals_begin(struct arrivals *arrivals, const char *path)
{
    char default_path[SHM_FILE_NAME_BYTES];

    if (!arrivals)
        return;
    arrivals->listing.count = 0;
    arrivals->listing_ns = clock_ns(CLOCK_REALTIME_COARSE);
    arrivals->has_unseen = false;
    if (holds_directory(arrivals, path))
        return;
    let_go(arrivals);
    arrivals->seen.count = 0;
    /* A directory that the user has named is the program's to make, with the rights it wants. */
    shm_default_directory(default_path);
    arrivals->directory = shm_directory_open(path, strcmp(path, default_path) ? 0 : S_IRWXU);
    if (arrivals->directory >= 0)
        set_lock(arrivals, F_RDLCK, 0, 0);
}

static int compare_ids(const void *left, const void *right)
{
    return COMPARE(((const struct shm_file *)left)->id, ((const struct shm_file *)right)->id);
}

static bool has_id(const struct list *files, uint64_t id)
{
    struct shm_file key = {.id = id};

    return files->count && bsearch(&key, files->items, files->count, sizeof(key), compare_ids);
}

bool arrivals_is_new(const struct arrivals *arrivals, uint64_t id)
{
    return arrivals && arrivals->has_listed && !has_id(&arrivals->seen, id);
}

void arrivals_pass_over(struct arrivals *arrivals, const struct shm_file *file)
{
    if (arrivals)
        list_append(&arrivals->listing, file, sizeof(*file));
}

bool arrivals_want(struct arrivals *arrivals, const struct shm_file *file)
{
    bool is_loss_note = file->pid == 0;

    if (!arrivals || is_loss_note)
        return false;
    arrivals->has_unseen = true;
    if (arrivals_is_new(arrivals, file->id))
        return true;
    arrivals_pass_over(arrivals, file);
    return false;
}

/* For those of `files` that are not among the `others`. A job's members stay in any case. */
static void set_locks(const struct arrivals *arrivals, short type, const struct list *files,
                      const struct list *others)
{
    for (size_t i = 0; i < files->count; i++) {
        const struct shm_file *file = (const struct shm_file *)files->items + i;

        if (!file->job && !has_id(others, file->id))
            set_lock(arrivals, type, file->id, 1);
    }
}

static void look_for_loss(struct arrivals *arrivals)
{
    if (shm_unseen_newest_lost_ns(arrivals->directory) >= arrivals->seen_ns)
        arrivals->lossy_ns = arrivals->listing_ns + (uint64_t)LOSS_SECONDS * NS_PER_SECOND;
}

void arrivals_settle(struct arrivals *arrivals, int directory, struct segment *const *segments,
                     size_t count)
{
    if (!arrivals)
        return;
    for (size_t i = 0; i < count; i++) {
        struct shm_file file = {.id = segments[i]->id, .job = segments[i]->job};

        arrivals_pass_over(arrivals, &file);
    }
    list_sort(&arrivals->listing, sizeof(struct shm_file), compare_ids);

    struct list before = arrivals->seen;
    arrivals->seen = arrivals->listing;
    arrivals->listing = before;
    if (arrivals->directory >= 0) {
        set_locks(arrivals, F_UNLCK, &arrivals->seen, &before);
        /* The kernel keeps a list of the gaps, so those of segments that have gone are closed. */
        set_locks(arrivals, F_RDLCK, &before, &arrivals->seen);
        look_for_loss(arrivals);
    }
    /* Through the caller's description, to which the locks of ours are another's. */
    if (arrivals->has_unseen)
        shm_unseen_prune(directory);
    arrivals->seen_ns = arrivals->listing_ns;
    arrivals->has_listed = true;
}

bool arrivals_have_loss(const struct arrivals *arrivals)
{
    return arrivals && arrivals->seen_ns < arrivals->lossy_ns;
}

void arrivals_free(struct arrivals *arrivals)
{
    if (!arrivals)
        return;
    let_go(arrivals);
    free(arrivals->seen.items);
    free(arrivals->listing.items);
    free(arrivals);
}
