/* The driver and the GPU behind the stand-in for CUPTI. */
#ifndef TESTS_ADAPTERS_DRIVER_H
#define TESTS_ADAPTERS_DRIVER_H

#include "stand_in.h"

/* Loads $CUDA_INJECTION64_PATH and calls its entry point, as cuInit() does. */
void driver_init(void);

/* A driver call's two callbacks. The first returns the correlation id. */
uint32_t driver_enter(CUpti_CallbackId id, const void *parameters, const char *symbol);
void driver_leave(CUresult result);

#define ENTER(name, ...) driver_enter(CALL_ID(name), &(name##_params){__VA_ARGS__}, NULL)
#define CALL(name, ...) (ENTER(name, __VA_ARGS__), driver_leave(CUDA_SUCCESS))

void gpu_run_kernel(uint32_t correlation_id, const char *symbol, uint32_t stream,
                    uint64_t duration_ns);
void gpu_run_copy(uint32_t correlation_id, CUpti_ActivityMemcpyKind kind, uint32_t stream,
                  uint64_t bytes);

void driver_launch(const char *symbol, uint32_t stream, uint64_t duration_ns);

void driver_report_graph(CUpti_CallbackId id, CUgraph graph, CUgraphNodeType type);
void driver_make_graph(CUgraph graph, unsigned kernels);

/* Builds the graph of so many kernels, GRAPH_EXEC(kernels), before its first launch. */
#define GRAPH_EXEC(kernels) ((CUgraphExec)(uintptr_t)(0x2000000 + (kernels)))
void driver_launch_graph(const char *symbol, uint32_t stream, unsigned kernels);
void driver_synchronize(void);

#endif
