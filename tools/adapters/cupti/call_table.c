#include "cupti/call_table.h"

#include <stddef.h>
#include <string.h>

#include "cupti/flush.h"
#include "cupti/graphs.h"
#include "cupti/streams.h"

static uint64_t parameter(const void *parameters, size_t index)
{
    return ((const uint64_t *)parameters)[index];
}

static struct ends linear(const void *parameters)
{
    return (struct ends){memory_place(CU_MEMORYTYPE_UNIFIED, parameter(parameters, 1)),
                         memory_place(CU_MEMORYTYPE_UNIFIED, parameter(parameters, 0))};
}

static struct ends host_to_device(const void *parameters)
{
    return (struct ends){.from = memory_place(CU_MEMORYTYPE_HOST, parameter(parameters, 1))};
}

static struct ends host_to_array(const void *parameters)
{
    return (struct ends){.from = memory_place(CU_MEMORYTYPE_HOST, parameter(parameters, 2))};
}

static struct ends to_host(const void *parameters)
{
    return (struct ends){.to = memory_place(CU_MEMORYTYPE_HOST, parameter(parameters, 0))};
}

static enum place place_of(CUmemorytype type, const void *host, CUdeviceptr device)
{
    return memory_place(type, type == CU_MEMORYTYPE_HOST ? (uintptr_t)host : device);
}

#define ENDS_OF(copy)                                                                              \
    ((struct ends){place_of((copy)->srcMemoryType, (copy)->srcHost, (copy)->srcDevice),            \
                   place_of((copy)->dstMemoryType, (copy)->dstHost, (copy)->dstDevice)})

static struct ends in_2d(const void *parameters)
{
    return ENDS_OF(*(const CUDA_MEMCPY2D *const *)parameters);
}

static struct ends in_3d(const void *parameters)
{
    return ENDS_OF(*(const CUDA_MEMCPY3D *const *)parameters);
}

static bool third_is_zero(const void *parameters)
{
    return parameter(parameters, 2) == 0;
}

static bool fourth_is_zero(const void *parameters)
{
    return parameter(parameters, 3) == 0;
}

static bool fifth_is_zero(const void *parameters)
{
    return parameter(parameters, 4) == 0;
}

/* The driver may skip a copy of memory onto itself. */
static bool moves_nothing(const void *parameters)
{
    return third_is_zero(parameters) || parameter(parameters, 0) == parameter(parameters, 1);
}

static bool has_no_area(const void *parameters)
{
    const CUDA_MEMCPY2D *copy = *(const CUDA_MEMCPY2D *const *)parameters;

    return copy->WidthInBytes == 0 || copy->Height == 0;
}

static bool has_no_volume(const void *parameters)
{
    const CUDA_MEMCPY3D *copy = *(const CUDA_MEMCPY3D *const *)parameters;

    return copy->WidthInBytes == 0 || copy->Height == 0 || copy->Depth == 0;
}

static uint64_t sum_of_sizes(const void *parameters)
{
    const size_t *sizes = (const size_t *)parameter(parameters, 2);
    uint64_t bytes = 0;

    for (size_t index = 0; sizes && index < parameter(parameters, 3); index++)
        bytes += sizes[index];
    return bytes;
}

#if CUDA_VERSION >= 12080
/* At the least, for an array's elements may be larger than a byte. */
static uint64_t sum_of_volumes(const void *parameters)
{
    const CUDA_MEMCPY3D_BATCH_OP *copies = (const void *)parameter(parameters, 1);
    uint64_t bytes = 0;

    for (size_t index = 0; copies && index < parameter(parameters, 0); index++) {
        const CUextent3D *extent = &copies[index].extent;

        bytes += extent->width * extent->height * extent->depth;
    }
    return bytes;
}
#endif

/* What a call has stored through its first parameter. */
static uint64_t result_of(const struct call *call)
{
    return **(const uint64_t *const *)call->parameters;
}

static void allocated_pinned(const struct call *call)
{
    memory_pinned(result_of(call), parameter(call->parameters, 1));
}

static void allocated_with_flags(const struct call *call)
{
    const cuMemHostAlloc_params *parameters = call->parameters;

    allocated_pinned(call);
    if (parameters->Flags & CU_MEMHOSTALLOC_DEVICEMAP)
        memory_given_to_kernels(result_of(call));
}

static void allocated_managed(const struct call *call)
{
    memory_managed(result_of(call), parameter(call->parameters, 1));
}

static void registered(const struct call *call)
{
    const cuMemHostRegister_v2_params *parameters = call->parameters;

    memory_pinned((uintptr_t)parameters->p, parameters->bytesize);
    if (parameters->Flags & CU_MEMHOSTREGISTER_DEVICEMAP)
        memory_given_to_kernels((uintptr_t)parameters->p);
}

static void got_device_pointer(const struct call *call)
{
    memory_given_to_kernels(parameter(call->parameters, 1));
}

static void freeing(const struct call *call)
{
    memory_freed(parameter(call->parameters, 0));
}

static void created(const struct call *call)
{
    memory_created(call->parameters);
}

static void releasing(const struct call *call)
{
    memory_released(call->parameters);
}

static void mapped(const struct call *call)
{
    memory_mapped(call->parameters);
}

static void unmapping(const struct call *call)
{
    memory_unmapped(call->parameters);
}

static void stream_created(const struct call *call)
{
    const cuStreamCreate_params *parameters = call->parameters;

    streams_created(result_of(call), parameters->Flags & CU_STREAM_NON_BLOCKING);
}

static void destroying(const struct call *call)
{
    streams_forget(parameter(call->parameters, 0));
}

static void event_recorded(const struct call *call)
{
    streams_event_recorded(parameter(call->parameters, 0), call->stream, call->device);
}

/* The event now stands for all of the context's work, as one that is not known does. */
static void event_recorded_on_context(const struct call *call)
{
    streams_forget(parameter(call->parameters, 1));
}

/* Kernels' times go with their context. */
static void context_ending(const struct call *call)
{
    (void)call;
    flush_finished_work();
}

static void event_awaited(const struct call *call)
{
    streams_event_awaited(parameter(call->parameters, 1), call->stream, call->device);
}

static void capture_began(const struct call *call)
{
    streams_capture_began(call->stream);
}

static void capture_ending(const struct call *call)
{
    streams_capture_ended(call->stream);
}

static void instantiated(const struct call *call)
{
    graphs_instantiated(result_of(call), parameter(call->parameters, 1));
}

static void child_added(const struct call *call)
{
    graphs_child_added(parameter(call->parameters, 1), parameter(call->parameters, 4));
}

static void note_if_child(uint64_t graph, const CUgraphNodeParams *node)
{
    if (node->type == CU_GRAPH_NODE_TYPE_GRAPH)
        graphs_child_added(graph, (uintptr_t)node->graph.graph);
}

static void node_added(const struct call *call)
{
    note_if_child(parameter(call->parameters, 1), (const void *)parameter(call->parameters, 4));
}

static void node_added_v2(const struct call *call)
{
    note_if_child(parameter(call->parameters, 1), (const void *)parameter(call->parameters, 5));
}

static void node_switched(const struct call *call)
{
    const cuGraphNodeSetEnabled_params *parameters = call->parameters;

    if (!parameters->isEnabled)
        graphs_node_disabled((uintptr_t)parameters->hGraphExec);
}

static void graph_ending(const struct call *call)
{
    graphs_forget(parameter(call->parameters, 0));
}

#define PLAIN(call, what) .name = #call, .role = ROLE_##what
#define STREAMED(call, what) PLAIN(call, what), .stream = offsetof(call##_params, hStream) + 1
/* Older headers lack these calls, so the stream is given by its place among the parameters. */
#define BATCH(call, stream_at) .name = #call, .role = ROLE_TRANSFER, .stream = 8 * (stream_at) + 1
#define FAMILY(prefix, what) .name = prefix "*", .role = ROLE_##what, .stream = ON_UNKNOWN_STREAM

/*
 * What ends a thing is noted on entry: afterwards another thread may be given the same address.
 * The families at the end take the rare calls, and those that later releases add.
 */
static const struct call_type types[] = {
    {STREAMED(cuLaunchKernel, LAUNCH)},
    {STREAMED(cuLaunchCooperativeKernel, LAUNCH)},
    {PLAIN(cuLaunchKernelEx, LAUNCH), .stream = ON_CONFIGURED_STREAM},
    {STREAMED(cuGraphLaunch, GRAPH_LAUNCH)},

    {PLAIN(cuMemcpy, BLOCKING_COPY), .ends = linear, .is_empty = moves_nothing},
    {PLAIN(cuMemcpyHtoD_v2, BLOCKING_COPY), .ends = host_to_device, .is_empty = third_is_zero},
    {PLAIN(cuMemcpyHtoA_v2, BLOCKING_COPY), .ends = host_to_array, .is_empty = fourth_is_zero},
    {PLAIN(cuMemcpyDtoH_v2, BLOCKING_COPY), .ends = to_host, .is_empty = third_is_zero},
    {PLAIN(cuMemcpyAtoH_v2, BLOCKING_COPY), .ends = to_host, .is_empty = fourth_is_zero},
    {PLAIN(cuMemcpy2D_v2, BLOCKING_COPY), .ends = in_2d, .is_empty = has_no_area},
    {PLAIN(cuMemcpy2DUnaligned_v2, BLOCKING_COPY), .ends = in_2d, .is_empty = has_no_area},
    {PLAIN(cuMemcpy3D_v2, BLOCKING_COPY), .ends = in_3d, .is_empty = has_no_volume},
    {STREAMED(cuMemcpyAsync, TRANSFER), .ends = linear, .is_empty = moves_nothing},
    {STREAMED(cuMemcpyHtoDAsync_v2, TRANSFER), .ends = host_to_device, .is_empty = third_is_zero},
    {STREAMED(cuMemcpyHtoAAsync_v2, TRANSFER), .ends = host_to_array, .is_empty = fourth_is_zero},
    {STREAMED(cuMemcpyDtoHAsync_v2, TRANSFER), .ends = to_host, .is_empty = third_is_zero},
    {STREAMED(cuMemcpyAtoHAsync_v2, TRANSFER), .ends = to_host, .is_empty = fourth_is_zero},
    {STREAMED(cuMemcpy2DAsync_v2, TRANSFER), .ends = in_2d, .is_empty = has_no_area},
    {STREAMED(cuMemcpy3DAsync_v2, TRANSFER), .ends = in_3d, .is_empty = has_no_volume},
    {STREAMED(cuMemcpyDtoDAsync_v2, TRANSFER), .is_empty = moves_nothing},
    {PLAIN(cuMemcpyDtoD_v2, TRANSFER), .is_empty = moves_nothing},
    {PLAIN(cuMemcpyPeer, TRANSFER), .is_empty = fifth_is_zero},
    {STREAMED(cuMemcpyPeerAsync, TRANSFER), .is_empty = fifth_is_zero},
    {BATCH(cuMemcpyBatchAsync, 8), .batch_bytes = sum_of_sizes},
    {BATCH(cuMemcpyBatchAsync_v2, 7), .batch_bytes = sum_of_sizes},
#if CUDA_VERSION >= 12080
    {BATCH(cuMemcpy3DBatchAsync, 4), .batch_bytes = sum_of_volumes},
    {BATCH(cuMemcpy3DBatchAsync_v2, 3), .batch_bytes = sum_of_volumes},
#endif
    {PLAIN(cuMemsetD8_v2, TRANSFER), .is_empty = third_is_zero},
    {PLAIN(cuMemsetD32_v2, TRANSFER), .is_empty = third_is_zero},
    {STREAMED(cuMemsetD8Async, TRANSFER), .is_empty = third_is_zero},
    {STREAMED(cuMemsetD32Async, TRANSFER), .is_empty = third_is_zero},

    {PLAIN(cuCtxSynchronize, WAIT_DEVICE)},
    {PLAIN(cuCtxSynchronize_v2, WAIT_CONTEXT)},
    {STREAMED(cuStreamSynchronize, WAIT_STREAM)},
    {PLAIN(cuEventSynchronize, WAIT_EVENT)},
    {STREAMED(cuStreamQuery, POLL_STREAM)},
    {PLAIN(cuEventQuery, POLL_EVENT)},
    {PLAIN(cuMemFree_v2, FREE), .entered = freeing},
    {PLAIN(cuMemFreeHost, FREE), .entered = freeing},
    {PLAIN(cuMemHostUnregister, FREE), .entered = freeing},
    {PLAIN(cuArrayDestroy, FREE)},
    {PLAIN(cuMipmappedArrayDestroy, FREE)},

    {PLAIN(cuMemAllocHost_v2, NOTE), .succeeded = allocated_pinned},
    {PLAIN(cuMemHostAlloc, NOTE), .succeeded = allocated_with_flags},
    {PLAIN(cuMemHostRegister_v2, NOTE), .succeeded = registered},
    {PLAIN(cuMemHostGetDevicePointer_v2, NOTE), .succeeded = got_device_pointer},
    {PLAIN(cuMemAllocManaged, NOTE), .succeeded = allocated_managed},
    {PLAIN(cuMemCreate, NOTE), .succeeded = created},
    {PLAIN(cuMemRelease, NOTE), .entered = releasing},
    {PLAIN(cuMemMap, NOTE), .succeeded = mapped},
    {PLAIN(cuMemUnmap, NOTE), .entered = unmapping},
    {PLAIN(cuStreamCreate, NOTE), .succeeded = stream_created},
    {PLAIN(cuStreamCreateWithPriority, NOTE), .succeeded = stream_created},
    {PLAIN(cuStreamDestroy_v2, NOTE), .entered = destroying},
    {PLAIN(cuEventDestroy_v2, NOTE), .entered = destroying},
    {STREAMED(cuEventRecord, NOTE), .succeeded = event_recorded},
    {STREAMED(cuEventRecordWithFlags, NOTE), .succeeded = event_recorded},
    {PLAIN(cuCtxRecordEvent, NOTE), .succeeded = event_recorded_on_context},
    {PLAIN(cuGreenCtxRecordEvent, NOTE), .succeeded = event_recorded_on_context},
    {STREAMED(cuStreamWaitEvent, NOTE), .succeeded = event_awaited},
    {STREAMED(cuStreamBeginCapture, NOTE), .succeeded = capture_began},
    {STREAMED(cuStreamBeginCapture_v2, NOTE), .succeeded = capture_began},
    {STREAMED(cuStreamBeginCaptureToGraph, NOTE), .succeeded = capture_began},
    {STREAMED(cuStreamEndCapture, NOTE), .entered = capture_ending},
    {PLAIN(cuGraphAddChildGraphNode, NOTE), .succeeded = child_added},
    {PLAIN(cuGraphAddNode, NOTE), .succeeded = node_added},
    {PLAIN(cuGraphAddNode_v2, NOTE), .succeeded = node_added_v2},
    {PLAIN(cuGraphNodeSetEnabled, NOTE), .succeeded = node_switched},
    {PLAIN(cuGraphExecDestroy, NOTE), .entered = graph_ending},
    {PLAIN(cuCtxDestroy_v2, NOTE), .entered = context_ending},
    {PLAIN(cuDevicePrimaryCtxReset_v2, NOTE), .entered = context_ending},

    {FAMILY("cuLaunchKernel", LAUNCH)},
    {FAMILY("cuLaunchGrid", LAUNCH)},
    {FAMILY("cuGraphLaunch", GRAPH_LAUNCH)},
    {FAMILY("cuGraphInstantiate", NOTE), .succeeded = instantiated},
    {FAMILY("cuMemcpy", TRANSFER)},
    {FAMILY("cuMemset", TRANSFER)},
    {FAMILY("cuCtxSynchronize_", WAIT_DEVICE)},
    {FAMILY("cuStreamSynchronize_", WAIT_STREAM)},
};

const struct call_type *call_type_named(const char *name)
{
    /* The variants for a thread's own default stream have the same parameters. */
    const char *variant = strstr(name, "_pt");
    size_t length = variant ? (size_t)(variant - name) : strlen(name);

    for (size_t index = 0; index < sizeof(types) / sizeof(*types); index++) {
        const char *known = types[index].name;
        size_t fixed = strcspn(known, "*");

        if ((known[fixed] ? length >= fixed : length == fixed) && strncmp(known, name, fixed) == 0)
            return &types[index];
    }
    return NULL;
}
