/* The dispatch tables: the one below the layer, and ours, in which each part puts its calls. */
#ifndef ADAPTERS_OPENCL_DISPATCH_H
#define ADAPTERS_OPENCL_DISPATCH_H

#include <CL/cl_layer.h>

/* The next layer, or the loader. */
extern cl_icd_dispatch next;

void extensions_hook(cl_icd_dispatch *dispatch);
void launches_hook(cl_icd_dispatch *dispatch);
void maps_hook(cl_icd_dispatch *dispatch);
void memory_hook(cl_icd_dispatch *dispatch);
void order_hook(cl_icd_dispatch *dispatch);
void queues_hook(cl_icd_dispatch *dispatch);
void transfers_hook(cl_icd_dispatch *dispatch);
void waits_hook(cl_icd_dispatch *dispatch);

/* Answers a clGet*Info() query with the `size` bytes of `answer`. */
cl_int dispatch_answer(const void *answer, size_t size, size_t capacity, void *value,
                       size_t *size_ret);

#endif
