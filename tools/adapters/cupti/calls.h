/*
 * What activity records come too late for: the kernel just submitted, and a wait still going on.
 * Waits are timed here too, since CUPTI's records of them include every poll of an event or stream.
 */
#ifndef ADAPTERS_CUPTI_CALLS_H
#define ADAPTERS_CUPTI_CALLS_H

#include <cupti.h>

/* The subscriber's callback. */
void calls_observe(void *context, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                   const void *data);

void calls_enable(CUpti_SubscriberHandle subscriber);

#endif
