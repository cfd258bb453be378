/* Switches CUPTI on and off. */
#ifndef ADAPTERS_CUPTI_TRACING_H
#define ADAPTERS_CUPTI_TRACING_H

#include "cupti/library.h"

CUptiResult tracing_start(void);

/* Takes what CUPTI has, finished or not, and leaves CUPTI free for another client. */
void tracing_stop(void);

#endif
