/* A code object's table of lines. Python's own reader of it may take a lock. */
#ifndef ADAPTERS_PYTHON_LINES_H
#define ADAPTERS_PYTHON_LINES_H

#include <sys/types.h>

/* The line of the instruction at `index`, in units of two bytes; 0 or less if it has none. */
int lines_find(const void *code, ssize_t index);

#endif
