/* A segment's image being built in memory. Calls that return false are out of memory. */
#ifndef READ_SAVE_IMAGE_H
#define READ_SAVE_IMAGE_H

#include <stdbool.h>

#include <telemetry/reader.h>

#include "../base/arena.h"
#include "shm/breakdown.h"

/* All zeros is empty. The first object added lies at reference 0, and must be the header. */
struct saved_image {
    struct list words;
    size_t promised; /* see image_promise() */
    void *strings;   /* a tree of tsearch() */
    struct arena arena;
};

/* Appends a copy of an object, padded to whole words, and stores its reference. */
bool image_add(struct saved_image *image, const void *object, size_t bytes, shm_ref *ref);

/* Adds `text` once for each address, which must stay valid. NULL has the reference 0. */
bool image_add_string(struct saved_image *image, const char *text, shm_ref *ref);

/*
 * Adds a descriptor with the names of `metric` and, for a kernel or op, these `keys`. Its value,
 * next, id, flags and shape_count are those `given`.
 */
bool image_add_metric(struct saved_image *image, const struct shm_metric *given,
                      const telem_metric *metric, const char *const *keys, size_t key_count,
                      shm_ref *ref);

/* Adds the row `given`, with the shape and site of `row`, or as the null row if that is one. */
bool image_add_row(struct saved_image *image, const struct shm_breakdown_row *given,
                   const telem_row *row, shm_ref *ref);

/*
 * Readers check that all `words` from `ref` lie in the image, but read only those that were added.
 * So later objects may fill the rest, and only what is still missing at the end is padded.
 */
void image_promise(struct saved_image *image, shm_ref ref, size_t words);

/* Pads the image, and puts `header` at its start with the sizes set. */
bool image_finish(struct saved_image *image, struct shm_header *header);

/* Returns 0 or -errno. */
int image_write(const struct saved_image *image, int fd);

void image_free(struct saved_image *image);

#endif
