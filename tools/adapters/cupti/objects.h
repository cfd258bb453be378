/* What the process's loaded libraries tell. */
#ifndef ADAPTERS_CUPTI_OBJECTS_H
#define ADAPTERS_CUPTI_OBJECTS_H

#include <stdbool.h>

/* Whether this thread is inside one of NVIDIA's libraries that map host memory for themselves. */
bool objects_caller_is_vendors(void);

/* Whether a CUPTI other than the adapter's is loaded. */
bool objects_have_second_cupti(void);

#endif
