/*
 * What activity records come too late for: where work is submitted, and a wait still going on.
 * Waits are timed here too, since CUPTI's records of them include every poll of an event or stream.
 *
 * All of this runs inside CUPTI's callback. It calls nothing of the driver's, and of CUPTI's only
 * cuptiGetDeviceId() and, as a wait returns, a flush with the clock and count that go with it.
 */
#ifndef ADAPTERS_CUPTI_CALLS_H
#define ADAPTERS_CUPTI_CALLS_H

#include "cupti/library.h"

/* The subscriber's callback. */
void calls_observe(void *context, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                   const void *data);

void calls_enable(void);

#endif
