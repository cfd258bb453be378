/* The entry points that the OpenCL loader calls. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/adapter.h"
#include "opencl/dispatch.h"
#include "opencl/pending.h"

TELEM_EXPORT cl_int clGetLayerInfo(cl_layer_info param_name, size_t param_value_size,
                                   void *param_value, size_t *param_value_size_ret)
{
    static const cl_layer_api_version version = CL_LAYER_API_VERSION_100;
    static const char name[] = "libtelemetry";

    if (param_name == CL_LAYER_API_VERSION)
        return dispatch_answer(&version, sizeof(version), param_value_size, param_value,
                               param_value_size_ret);
    if (param_name == CL_LAYER_NAME)
        return dispatch_answer(name, sizeof(name), param_value_size, param_value,
                               param_value_size_ret);
    return CL_INVALID_VALUE;
}

/* ocl-icd 2.3.1 cuts the variable at its first colon, and child processes would go unseen. */
static void stay_listed(void)
{
    static const char variable[] = "OPENCL_LAYERS";
    const char *layers = getenv(variable);
    char *mended;
    Dl_info self;

    if (!layers || !dladdr(&next, &self) || strstr(layers, self.dli_fname) ||
        asprintf(&mended, "%s%s%s", layers, *layers ? ":" : "", self.dli_fname) < 0)
        return;
    /* The variable exists, so this swaps one pointer, and the loader's old text stays valid. */
    setenv(variable, mended, 1);
    free(mended);
}

static cl_int attach(cl_uint num_entries, const cl_icd_dispatch *target_dispatch,
                     cl_uint *num_entries_ret, const cl_icd_dispatch **layer_dispatch_ret)
{
    static cl_icd_dispatch dispatch;
    const cl_uint known_entries = sizeof(dispatch) / sizeof(void *);
    const cl_uint entries = num_entries < known_entries ? num_entries : known_entries;

    if (!target_dispatch || !num_entries_ret || !layer_dispatch_ret)
        return CL_INVALID_VALUE;
    /* A second loader in the process would redirect the calls of the first. */
    if (next.clGetPlatformIDs) {
        adapter_refused("the process has a second OpenCL loader, whose calls stay unseen; link "
                        "all of it with one libOpenCL.so");
        return CL_INVALID_OPERATION;
    }
    if (!adapter_begin("opencl"))
        return CL_INVALID_OPERATION;

    memcpy(&next, target_dispatch, entries * sizeof(void *));
    dispatch = next;
    extensions_hook(&dispatch);
    launches_hook(&dispatch);
    maps_hook(&dispatch);
    memory_hook(&dispatch);
    order_hook(&dispatch);
    queues_hook(&dispatch);
    transfers_hook(&dispatch);
    waits_hook(&dispatch);
    pending_watch_forks();
    stay_listed();
    adapter_attached("opencl");

    *num_entries_ret = entries;
    *layer_dispatch_ret = &dispatch;
    return CL_SUCCESS;
}

TELEM_EXPORT cl_int clInitLayerWithProperties(cl_uint, const cl_icd_dispatch *, cl_uint *,
                                              const cl_icd_dispatch **, const cl_properties *);

/* The only entry that Khronos's newer loaders call. No property is defined yet. */
cl_int clInitLayerWithProperties(cl_uint num_entries, const cl_icd_dispatch *target_dispatch,
                                 cl_uint *num_entries_ret,
                                 const cl_icd_dispatch **layer_dispatch_ret,
                                 const cl_properties *properties)
{
    (void)properties;
    return attach(num_entries, target_dispatch, num_entries_ret, layer_dispatch_ret);
}

TELEM_EXPORT cl_int clInitLayer(cl_uint num_entries, const cl_icd_dispatch *target_dispatch,
                                cl_uint *num_entries_ret,
                                const cl_icd_dispatch **layer_dispatch_ret)
{
    return attach(num_entries, target_dispatch, num_entries_ret, layer_dispatch_ret);
}
