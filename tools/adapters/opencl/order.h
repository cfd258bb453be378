/* Which commands can end only after others, so that a wait for one of them covers those too. */
#ifndef ADAPTERS_OPENCL_ORDER_H
#define ADAPTERS_OPENCL_ORDER_H

#include "opencl/queues.h"

/* Whether an accepted command may follow older ones that its wait list does not lead to. */
bool order_follows_any(const struct queue_place *place, cl_uint wait_count,
                       const cl_event *wait_list);

/* False for a marker, a user event and the like, of whose place in the order nothing is known. */
bool order_is_known(cl_event event);

#endif
