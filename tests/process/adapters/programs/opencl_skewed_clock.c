/* A layer that changes the device's timestamps to SKEW_OFFSET + time * SKEW_RATE. */
#include <CL/cl_layer.h>
#include <stdlib.h>

static const cl_icd_dispatch *next;
static cl_ulong offset;
static double rate;

static cl_int get_profiling_info(cl_event event, cl_profiling_info name, size_t size, void *value,
                                 size_t *size_ret)
{
    cl_int status = next->clGetEventProfilingInfo(event, name, size, value, size_ret);
    cl_ulong *time = value;

    if (status == CL_SUCCESS && time)
        *time = offset + (cl_ulong)((double)*time * rate);
    return status;
}

cl_int clGetLayerInfo(cl_layer_info param_name, size_t param_value_size, void *param_value,
                      size_t *param_value_size_ret)
{
    if (param_name != CL_LAYER_API_VERSION || param_value_size < sizeof(cl_layer_api_version))
        return CL_INVALID_VALUE;
    *(cl_layer_api_version *)param_value = CL_LAYER_API_VERSION_100;
    if (param_value_size_ret)
        *param_value_size_ret = sizeof(cl_layer_api_version);
    return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint num_entries, const cl_icd_dispatch *target_dispatch,
                   cl_uint *num_entries_ret, const cl_icd_dispatch **layer_dispatch_ret)
{
    static const cl_icd_dispatch dispatch = {.clGetEventProfilingInfo = get_profiling_info};
    const char *offset_text = getenv("SKEW_OFFSET");
    const char *rate_text = getenv("SKEW_RATE");

    (void)num_entries;
    if (!offset_text || !rate_text)
        return CL_INVALID_VALUE;
    offset = strtoull(offset_text, NULL, 10);
    rate = strtod(rate_text, NULL);
    next = target_dispatch;
    *num_entries_ret = sizeof(dispatch) / sizeof(void *);
    *layer_dispatch_ret = &dispatch;
    return CL_SUCCESS;
}
