/*
 * The file that holds one window's baseline for one segment.
 *
 * A header says where in the file the baseline lies. A resetter writes the new baseline beside the
 * old one and then the header, in one small write: killed or out of space before that, it leaves
 * the old one in force. Checksums tell a reader that it met a resetter, or that the file is
 * damaged.
 */
#ifndef READ_WINDOW_BASELINE_H
#define READ_WINDOW_BASELINE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#include "../base/arena.h"

struct baseline_header {
    uint64_t magic;
    uint64_t sequence; /* resets so far */
    uint64_t offset;   /* of the baseline, in bytes */
    uint64_t word_count;
    uint64_t words_checksum;
    uint64_t checksum; /* of the fields above */
};

/* Gives a new file or directory the mode and, as far as allowed, the owner of `like`. */
void baseline_share(int fd, const struct stat *like);

/* Whether a name in a folder of baselines is that of one that is being made. */
static inline bool baseline_is_draft(const char *name)
{
    return *name == '~';
}

/* Each returns 0 or -errno. */

/* Makes the file with no baseline in it, unless it exists. It never appears without its header. */
int baseline_create(int directory, const char *name, const struct stat *like);

/* Makes an empty file one with no baseline in it. */
int baseline_format(int fd);

/* Replaces the contents of `words`, a list of uint64_t. -EBADMSG: the file is damaged. */
int baseline_load(int fd, struct baseline_header *header, struct list *words);

/* Writes `words` beside the baseline that `header` describes, and makes it describe them. */
int baseline_stage(int fd, struct baseline_header *header, const struct list *words);

/* Puts a staged baseline in force. Both steps only under the window's lock. */
int baseline_commit(int fd, const struct baseline_header *header);

#endif
