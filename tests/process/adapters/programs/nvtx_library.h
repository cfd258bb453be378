/* A second shared object, which initialises NVTX and creates its domain for itself. */
#ifndef TESTS_ADAPTERS_NVTX_LIBRARY_H
#define TESTS_ADAPTERS_NVTX_LIBRARY_H

int library_pop(const char *domain);

#endif
