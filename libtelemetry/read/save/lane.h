/* Copies a lane into a saved image. */
#ifndef READ_SAVE_LANE_H
#define READ_SAVE_LANE_H

#include "../attach/segment.h"
#include "image.h"

struct saving {
    struct segment *segment;
    uint64_t dropped_processes;
    struct shm_copy copy;
    bool trims_rings; /* to the few records that tell what each thread did last */
    struct saved_image image;
    struct list ring;      /* uint64_t */
    struct list values;    /* uint64_t: the descriptors' */
    struct list slots;     /* struct shm_slot */
    struct list labels;    /* uint64_t */
    struct source *source; /* for the sessions */
};

/* These only inside segment_guarded(); after false, return segment_failure(). */

/* Copies the segment's string at `*ref`, and changes `*ref` to the copy. */
bool save_string(struct saving *saving, shm_ref *ref);

/* Adds the lane in front of the image's list, which starts at `*newest`. */
bool save_lane(struct saving *saving, const struct shm_lane *lane, shm_ref *newest);

/* Turns the reference of a site in the segment, which may be 0, into one in the image. */
bool save_site(struct saving *saving, shm_ref *site);

#endif
