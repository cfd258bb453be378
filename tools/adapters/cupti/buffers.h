/* Lends CUPTI its buffers and gets them back in time. */
#ifndef ADAPTERS_CUPTI_BUFFERS_H
#define ADAPTERS_CUPTI_BUFFERS_H

#include <cupti.h>

CUptiResult buffers_register(void);

/* Flushes ten times a second from a thread of its own, and by force at exit. */
void buffers_start_flushing(void);

#endif
