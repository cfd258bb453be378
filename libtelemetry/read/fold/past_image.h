/* One image of a past: a segment with a single lane, and with no rings. */
#ifndef READ_FOLD_PAST_IMAGE_H
#define READ_FOLD_PAST_IMAGE_H

#include "../save/image.h"
#include "layout.h"

/* Adds the metrics, rows and cells to `image`, and their counts to `header`. False with no memory.
 */
bool past_image_fill(struct saved_image *image, struct shm_header *header,
                     const struct layout *layout);

#endif
