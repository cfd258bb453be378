/*
 * A mapped segment. Its bytes are untrusted and may change or vanish at any time: touch them only
 * inside segment_guarded(), reach them only through segment_at(), and load each field once.
 *
 * Only the part that is in use is mapped. When the segment outgrows that it is mapped again, and
 * `header` moves; pointers into the earlier mappings stay good until it is closed.
 */
#ifndef READ_ATTACH_SEGMENT_H
#define READ_ATTACH_SEGMENT_H

#include <errno.h>
#include <sys/stat.h>

#include <telemetry/reader.h>

#include "../base/arena.h"
#include "shm/copy.h"
#include "shm/lane.h"

/* What an image of a saved copy has besides. Its times are as stored, on its host's clock. */
struct saved_as {
    struct shm_copy copy;
    uint64_t boot;   /* the hash of its boot's id */
    uint64_t source; /* the hash of its host, boot and own job */
    uint64_t start_ns;
    uint64_t saved_ns;
    uint64_t written_unix_ns; /* its file's time, in a folder; else 0 */
    size_t file_number;       /* in a folder */
    bool is_outdated;         /* a newer copy has its figures */
    bool is_placed;           /* on the reader's time line */
};

struct segment {
    telem_process process;   /* its strings are the catalog's */
    struct catalog *catalog; /* see catalog.h */
    struct list lanes;       /* shm_ref, by number: oldest first; see lanes.h */
    struct list pins;        /* see window.c */
    uint64_t id;
    uint64_t job;               /* the hash of its name, or 0 */
    uint64_t dropped_processes; /* of a saved copy, in one of its images */
    uint32_t flags;             /* enum shm_flag, as of the last update */
    uint32_t failure_path;      /* as the producer keeps it */
    uint64_t exit_ns;           /* when it was opened */
    const char *windows;        /* the folder of its baselines; NULL for a saved copy */
    uint64_t generation;        /* of a past, as are the next three; see shm/past.h */
    bool is_first_image;
    uint64_t own_folded;
    struct list absorbed; /* struct shm_absorbed */
    struct saved_as saved_as;
    uint64_t shift_ns; /* see segment_time_ns() */

    const struct shm_header *header; /* the image's start */
    uint64_t size;                   /* of the image */
    uint64_t limit;                  /* the high-water mark, as far as it has been checked */
    uint64_t first_used;             /* that mark when the file was opened */
    struct mapping *mappings;        /* newest first; NULL until the first segment_update() */
    int fd; /* -1 if descriptors are scarce, or once the process has ended */
    struct stat file;

    uint64_t work;     /* see segment_charge() */
    const char *fault; /* why it is damaged, for good; else NULL */
    bool lacks_address_space;
    bool on_disk;
    bool saved;
    bool is_copied;     /* into the heap, for want of mappings */
    bool clock_stopped; /* saved, or of another boot: `process.now_ns` stands still */
    bool unlinked;

    /* The reader's bookkeeping. */
    bool wanted;
    bool wanted_before;
    bool listed;
    bool leaving;
    bool is_new;           /* see arrivals_is_new(); until it has been listed */
    bool shown;            /* listed at the last refresh that the reader's user asked for */
    bool superseded;       /* its figures are in a newer past */
    const char *outer_job; /* the name of the outermost job that its own lies inside, or NULL */
    bool is_fleeting;      /* it is closed again at once, and needs no pins */
};

/* Maps the first `used` bytes of the image at `offset` in `fd`. Returns 0 or -errno. */
int segment_map(struct segment *segment, int fd, uint64_t offset, uint64_t used);

void segment_unmap(struct segment *segment);

/* Describes what segment_map() returned, and returns it. */
int segment_fail_mapping(const struct segment *segment, int status, telem_error *error);

/* Looks at the file, and returns whether its process lives: 1, 0, or -errno if that is unknown. */
int segment_examine(struct segment *segment);

/* Whether its path still leads to it, at this moment. */
bool segment_has_its_name(const struct segment *segment);

/* How much of its path comes before its file's name. */
size_t segment_folder_length(const struct segment *segment);

struct segment_end {
    bool has_exited; /* or is about to: it may still hold its lock */
    uint32_t flags;  /* enum shm_flag */
};

/* What the header says at this moment. */
struct segment_end segment_read_end(struct segment *segment);

/* Maps a segment that was opened without that. Returns 0 or -errno. */
int segment_map_late(struct segment *segment, telem_error *error);

/* Takes the pages that have been read out of the reader's resident memory. */
void segment_forget_pages(const struct segment *segment);

/* A stored time on the reader's time line, which differs from a host's if copies are joined. */
static inline uint64_t segment_time_ns(const struct segment *segment, uint64_t stored_ns)
{
    return stored_ns && stored_ns != SHM_UNKNOWN ? stored_ns + segment->shift_ns : stored_ns;
}

static inline bool segment_copy_is(const struct segment *image, enum shm_copy_flag flag)
{
    return image->saved_as.copy.flags & flag;
}

/* The `process_id` of its launches, submissions, open spans and threads. */
static inline const char *segment_joined_id(const struct segment *segment)
{
    return segment->process.joined.source ? segment->process.id : NULL;
}

/* Now, on that time line. */
uint64_t segment_now_ns(const struct segment *segment);

/*
 * Runs `body`, which returns 0, -ENOMEM or segment_damaged(), and turns that or a truncated file
 * into `error`. The body may be abandoned at any access to the segment, so whatever it allocates
 * must be reachable from `context`.
 */
int segment_guarded(struct segment *segment, int (*body)(void *context), void *context,
                    telem_error *error);

/* Notes the first `fault`, a literal, and returns -EBADMSG. */
static inline int segment_damaged(struct segment *segment, const char *fault)
{
    if (!segment->fault)
        segment->fault = fault;
    return -EBADMSG;
}

/* What a body returns after a call that gave NULL or false. */
static inline int segment_failure(const struct segment *segment)
{
    return segment->fault ? -EBADMSG : -ENOMEM;
}

/* Raises `limit` to the published high-water mark. False if that is damaged or cannot be mapped. */
bool segment_raise_limit(struct segment *segment);

/* The `bytes` at `ref`, or NULL, with the fault noted, unless they lie between header and mark. */
static inline const void *segment_at(struct segment *segment, shm_ref ref, uint64_t bytes)
{
    uint64_t end = shm_offset(ref) + bytes;

    if (unlikely(end > segment->limit) && !segment_raise_limit(segment))
        return NULL;
    if (unlikely(shm_offset(ref) < sizeof(struct shm_header) || end > segment->limit)) {
        segment_damaged(segment, "a reference points outside it");
        return NULL;
    }
    return (const char *)segment->header + shm_offset(ref);
}

/*
 * Counts `bytes` as visited by this run of the guard. Objects do not overlap, so a walk that visits
 * the segment many times over has met forged links: false, with the fault noted.
 */
static inline bool segment_charge(struct segment *segment, uint64_t bytes)
{
    enum { MOST_PASSES = 16 };

    segment->work += bytes;
    if (unlikely(segment->work > MOST_PASSES * segment->limit)) {
        segment_damaged(segment, "its objects overlap");
        return false;
    }
    return true;
}

/* The reader's own shortage must not pass for a bad file: sums would lack a process. */
static inline bool is_shortage(int status)
{
    return status == -ENOMEM || status == -EMFILE || status == -ENFILE;
}

/* Whether `fd` lies within the lowest `quarters` of those that the process may have. */
bool descriptor_is_spare(int fd, unsigned quarters);

#endif
