/* The numbers of sites. Any thread, without a lock. */
#ifndef ADAPTERS_PYTHON_NAMES_H
#define ADAPTERS_PYTHON_NAMES_H

#include <stdint.h>

/* The number of "file:line", from 1; 0 past MOST_SITES, or with no memory. */
uint32_t names_number(const char *file, int line);

/* NULL for a number that was never given. */
const char *names_text(uint32_t site);

#endif
