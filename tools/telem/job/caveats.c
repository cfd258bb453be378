#include "job/caveats.h"

#include <string.h>

#include "cli/message.h"
#include "model/rules/hidden.h"

enum { HASH_DIGITS = 16 };

/* As the Vulkan layer names a pipeline without a debug name, if its entry point says nothing. */
static bool is_unnamed(const telem_metric *metric)
{
    static const char start[] = "main#";

    return metric->kind == TELEM_KIND_KERNEL && strncmp(metric->name, start, strlen(start)) == 0 &&
           strlen(metric->name) == strlen(start) + HASH_DIGITS;
}

static bool has_only_unnamed_kernels(const telem_snapshot *snapshot)
{
    const telem_metric *metric;
    bool found = false;

    for (size_t i = 0; (metric = telem_snapshot_metric(snapshot, i)); i++) {
        if (is_unnamed(metric))
            found = true;
        else if (metric->kind == TELEM_KIND_KERNEL)
            return false;
    }
    return found;
}

static bool has_overlapping_launches(const telem_snapshot *snapshot)
{
    const telem_launch_record *launch;

    for (size_t i = 0; (launch = telem_snapshot_launch(snapshot, i)); i++)
        for (size_t k = 0; k < launch->tuning_count; k++)
            if (launch->tuning[k].value && strcmp(launch->tuning[k].key, "overlapping") == 0)
                return true;
    return false;
}

static void remark_on_mappings(const telem_snapshot *snapshot)
{
    bool uploads = hidden_bytes_in(snapshot, "upload_bytes");
    bool downloads = hidden_bytes_in(snapshot, "download_bytes");

    if (uploads || downloads)
        remark("kernels use memory that the program maps, so %s%s%s may be too low",
               uploads ? "upload_bytes" : "", uploads && downloads ? " and " : "",
               downloads ? "download_bytes" : "");
}

void caveats_remark(const telem_snapshot *snapshot)
{
    if (has_only_unnamed_kernels(snapshot))
        remark("the Vulkan kernels have no names; set GGML_VK_DEBUG_MARKERS=1 for llama.cpp or "
               "WGPU_DEBUG=1 for wgpu, or name the pipelines with VK_EXT_debug_utils");
    if (has_overlapping_launches(snapshot))
        remark("launches marked overlapping=1 had no barrier between them; the first of such a "
               "group may have the time of all, and only their sum is exact");
    remark_on_mappings(snapshot);
}
