#ifndef TESTS_ADAPTERS_CUPTI_SCENES_H
#define TESTS_ADAPTERS_CUPTI_SCENES_H

#include "driver.h"
#include "scene.h"
#include "window.h"

#define SAXPY "_Z5saxpyIfEvPT_i"

/* clang-format off */
#if CUDA_VERSION >= 13000
#define BATCH_SCENES(X) X(batches) X(lost_in_batch) X(lost_in_3d_batch)
#else
#define BATCH_SCENES(X)
#endif
#define CUPTI_SCENES(X) \
    X(kernels) X(clocks) X(graph) X(unfinished) X(untimed) X(memory) X(mapped) X(copies) X(busy) \
    X(long_names) X(spans) X(threads) X(waits) X(hidden_waits) X(iterations) X(streams) \
    X(capture) X(late) X(lost) X(frequent_waits) X(hang) X(crash) X(fatal) X(held) X(kineto) \
    X(proton) X(subscriber) X(polls) X(unannounced) X(nvtx) X(pipeline) X(slow_pipeline) \
    X(killed_pipeline) X(lost_graph_and_upload) X(lost_node) X(lost_unawaited) \
    X(lost_unknown_graph) X(recordless) X(untimed_copy) X(allocator) X(no_context) \
    X(frequent_device_waits) X(second_copy) X(backward) X(children) X(lost_in_child) \
    X(lost_in_added_child) X(shared) X(overtaken) BATCH_SCENES(X)
/* clang-format on */

#define DECLARE(name) void play_##name(void);
CUPTI_SCENES(DECLARE)

#endif
