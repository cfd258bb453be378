/* Memory of the process's own. None comes from malloc, which the child of a raw fork cannot use. */
#ifndef RECORD_PRIVATE_H
#define RECORD_PRIVATE_H

#include <stddef.h>

struct process;

/* Zeroed pages that cost nothing until touched, and that a child finds zeroed again; or NULL. */
void *private_map_wiped(size_t bytes);
void private_unmap(void *memory, size_t bytes);

/* Zeroed memory that is never freed and that a child inherits; or NULL. Needs the lock. */
void *private_alloc(struct process *process, size_t bytes);

#endif
