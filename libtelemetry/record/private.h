/* Memory of the process's own. None comes from malloc, which the child of a raw fork cannot use. */
#ifndef RECORD_PRIVATE_H
#define RECORD_PRIVATE_H

#include <stdbool.h>
#include <stddef.h>

/* mmap(), or NULL, that takes nothing from the limit of a program that has called mlockall(). */
void *private_map_unlocked(size_t bytes, int protection, int flags, int fd);

/* Zeroed pages that a child inherits; or NULL. */
void *private_map(size_t bytes);

/* Whether the kernel wipes for every kind of fork. If not, a handler does it for fork() alone. */
bool private_forks_wipe(void);

/* Zeroed pages that cost nothing until touched, and that a child finds zeroed again; or NULL. */
void *private_map_wiped(size_t bytes);
void private_unmap(void *memory, size_t bytes);

#endif
