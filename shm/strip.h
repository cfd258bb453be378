/* Taking the rings from the segment of an ended process. Calls no malloc. */
#ifndef SHM_STRIP_H
#define SHM_STRIP_H

#include <stdint.h>

#include "shm/directory.h"

/*
 * Turns the whole pages of the rings into holes, if the segment is the user's own. The
 * totals stay, and readers count the records as lost. Returns the bytes freed.
 */
uint64_t shm_strip_rings(int directory, const struct shm_file *segment);

#endif
