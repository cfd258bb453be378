/* Lends CUPTI its buffers, numbered from 1, and knows which are still out. */
#ifndef ADAPTERS_CUPTI_BUFFERS_H
#define ADAPTERS_CUPTI_BUFFERS_H

#include "cupti/library.h"

/* Each buffer that comes back is given to `decode`. */
CUptiResult buffers_register(void (*decode)(uint8_t *buffer, size_t valid_size));

/* Undoes what that changed in CUPTI's settings. Nothing may be traced at the time. */
void buffers_restore_settings(void);

/* The number of the buffer lent last. */
uint64_t buffers_newest(void);

/* The lowest number that a buffer can have which takes a record made from now on. */
uint64_t buffers_first_open(void);

bool buffers_are_out(uint64_t first, uint64_t last);

void buffers_count_dropped(void);

/* While the adapter yields, the guest is asked for buffers. Each goes back to whoever lent it. */
void buffers_yield(bool yielding);
CUptiResult buffers_register_guest(CUpti_BuffersCallbackRequestFunc request,
                                   CUpti_BuffersCallbackCompleteFunc complete);
bool buffers_guest_has_any(void);
void buffers_forget_guest(void);

#endif
