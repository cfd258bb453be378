/* The segment as a file: making, backing, naming and removing it. Failures are -errno. */
#ifndef RECORD_FILE_H
#define RECORD_FILE_H

#include <limits.h>

#include <telemetry/telemetry.h>

#include "mapping.h"
#include "shm/directory.h"
#include "shm/segment.h"

struct file {
    struct mapping mapping;
    struct shm_header *header; /* in the first view */
    size_t size;
    struct shm_file name;
    bool published;
    uint64_t free_bytes; /* of the file system, as last seen */
    uint64_t reserve_bytes;
    uint64_t next_search_ns;  /* for room among the ended, after one that found none */
    char directory[PATH_MAX]; /* absolute, since the program may change its own */
};

/* The absolute path of the directory that is `named`, or of the default one for NULL. */
int file_locate(char path[PATH_MAX], const char *named);

/* Opens such a directory, if it is fit for use. */
int file_open_directory(const char *path, const telem_options *options, bool create);

static inline unsigned file_mode(const telem_options *options)
{
    return options->group_readable ? 0640 : 0600;
}

/*
 * Makes, locks and maps the file under a passing name, and fills in who and when. With `prune` it
 * first removes what ended processes have left.
 */
int file_create(struct file *file, const telem_options *options, bool prune);

/*
 * Backs the file up to `end`, within its size, so that writing there cannot raise SIGBUS. -ENOSPC
 * unless the file system then still has `reserve_percent` of its reserve free.
 */
int file_claim(struct file *file, uint64_t end, unsigned reserve_percent);

/* Gives the file the name under which readers find it. */
int file_publish(struct file *file);

/* Undoes file_create(). */
void file_abandon(struct file *file);

#endif
