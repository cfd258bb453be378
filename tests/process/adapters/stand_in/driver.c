#include <dlfcn.h>
#include <stddef.h>
#include <stdlib.h>

#include "driver.h"

enum { DEVICE = 1, COPY_NS = 100, MOST_NODES = 8192 };

static _Atomic uint32_t last_correlation_id;
static _Thread_local CUpti_CallbackData call;
static _Thread_local CUpti_CallbackId call_id;

void driver_init(void)
{
    void *module = dlopen(getenv("CUDA_INJECTION64_PATH"), RTLD_NOW);
    int (*initialize)(void) = module ? (int (*)(void))dlsym(module, "InitializeInjection") : NULL;

    if (!initialize || initialize() != 1)
        abort();
}

uint32_t driver_enter(CUpti_CallbackId id, const void *parameters, const char *symbol)
{
    call_id = id;
    call = (CUpti_CallbackData){.callbackSite = CUPTI_API_ENTER,
                                .functionParams = parameters,
                                .symbolName = symbol,
                                .context = (CUcontext)&last_correlation_id,
                                .contextUid = 1,
                                .correlationId = ++last_correlation_id};
    if (quirks.has_no_context)
        call.context = NULL;
    stand_in_report(CUPTI_CB_DOMAIN_DRIVER_API, id, &call);
    return call.correlationId;
}

void driver_leave(CUresult result)
{
    CUpti_CallbackData leaving = call;

    leaving.callbackSite = CUPTI_API_EXIT;
    leaving.functionReturnValue = &result;
    stand_in_report(CUPTI_CB_DOMAIN_DRIVER_API, call_id, &leaving);
}

void gpu_run_kernel(uint32_t correlation_id, const char *symbol, uint32_t stream,
                    uint64_t duration_ns)
{
    kernel_record record = {.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                            .name = symbol,
                            .correlationId = correlation_id,
                            .deviceId = DEVICE,
                            .streamId = stream,
                            .gridX = 40,
                            .gridY = 3,
                            .gridZ = 2,
                            .blockX = 128,
                            .blockY = 4,
                            .blockZ = 1,
                            .staticSharedMemory = 1000,
                            .dynamicSharedMemory = 24,
                            .registersPerThread = 32};

    stand_in_run(&record, sizeof(record), offsetof(kernel_record, start), stream, duration_ns);
}

void gpu_run_copy(uint32_t correlation_id, CUpti_ActivityMemcpyKind kind, uint32_t stream,
                  uint64_t bytes)
{
    copy_record record = {.kind = CUPTI_ACTIVITY_KIND_MEMCPY,
                          .copyKind = kind,
                          .bytes = bytes,
                          .correlationId = correlation_id,
                          .deviceId = DEVICE,
                          .streamId = stream};

    stand_in_run(&record, sizeof(record), offsetof(copy_record, start), stream, COPY_NS);
}

void driver_launch(const char *symbol, uint32_t stream, uint64_t duration_ns)
{
    cuLaunchKernel_params parameters = {.hStream = STREAM(stream)};

    gpu_run_kernel(driver_enter(CALL_ID(cuLaunchKernel), &parameters, symbol), symbol, stream,
                   duration_ns);
    driver_leave(CUDA_SUCCESS);
}

void driver_report_graph(CUpti_CallbackId id, CUgraph graph, CUgraphNodeType type)
{
    CUpti_GraphData news = {.graph = graph, .nodeType = type};

    stand_in_report(CUPTI_CB_DOMAIN_RESOURCE, id,
                    &(CUpti_ResourceData){.resourceDescriptor = &news});
}

/* It also has a node that leaves no record, and had a copy that was taken out again. */
void driver_make_graph(CUgraph graph, unsigned kernels)
{
    driver_report_graph(CUPTI_CBID_RESOURCE_GRAPH_CREATED, graph, 0);
    while (kernels--)
        driver_report_graph(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, graph,
                            CU_GRAPH_NODE_TYPE_KERNEL);
    driver_report_graph(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, graph,
                        CU_GRAPH_NODE_TYPE_EVENT_RECORD);
    driver_report_graph(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, graph, CU_GRAPH_NODE_TYPE_MEMCPY);
    driver_report_graph(CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING, graph,
                        CU_GRAPH_NODE_TYPE_MEMCPY);
}

/* Instantiating makes a copy, and CUPTI reports its nodes as new ones. */
static void build_graph(unsigned kernels)
{
    CUgraph graph = (CUgraph)0x3000000;
    CUgraph copy = (CUgraph)0x4000000;
    CUgraphExec executable = GRAPH_EXEC(kernels);
    cuGraphInstantiateWithFlags_params parameters = {&executable, graph, 0};

    driver_make_graph(graph, kernels);
    driver_enter(CALL_ID(cuGraphInstantiateWithFlags), &parameters, NULL);
    driver_make_graph(copy, kernels);
    driver_leave(CUDA_SUCCESS);
    driver_report_graph(CUPTI_CBID_RESOURCE_GRAPH_DESTROY_STARTING, graph, 0);
}

void driver_launch_graph(const char *symbol, uint32_t stream, unsigned kernels)
{
    static bool is_built[MOST_NODES];

    if (!is_built[kernels])
        build_graph(kernels);
    is_built[kernels] = true;

    uint32_t correlation_id = ENTER(cuGraphLaunch, GRAPH_EXEC(kernels), STREAM(stream));

    while (kernels--)
        gpu_run_kernel(correlation_id, symbol, stream, 0);
    driver_leave(CUDA_SUCCESS);
}

void driver_synchronize(void)
{
    driver_enter(CALL_ID(cuCtxSynchronize), NULL, NULL);
    driver_leave(CUDA_SUCCESS);
}
