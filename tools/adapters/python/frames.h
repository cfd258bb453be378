/*
 * A thread's own Python frames. While it is in C they stand still, whether or not it has the GIL,
 * and they keep their code objects alive. So it can read them as they are.
 */
#ifndef ADAPTERS_PYTHON_FRAMES_H
#define ADAPTERS_PYTHON_FRAMES_H

#include <stdint.h>

/* `version` is sys.hexversion. An interpreter that is not known gets no sites. */
void frames_start(uint32_t version);

/* Python frees its daemon threads' frames as it ends. This returns once none is being read. */
void frames_stop(void);

/* The site of the innermost frame that is the user's, or 0. */
uint32_t frames_site(void);

#endif
