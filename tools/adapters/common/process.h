/* The module's one lock, and thread ids, both kept right across fork(). */
#ifndef ADAPTERS_COMMON_PROCESS_H
#define ADAPTERS_COMMON_PROCESS_H

#include <stdint.h>

void process_watch_forks(void);

/* Guards the module's tables. Never held during a call into a driver, which may call back. */
void process_lock(void);
void process_unlock(void);

uint32_t process_thread_id(void);

#endif
