/* Calls through the function pointers of extensions, which opencl_odd_driver.c provides. */
#include "opencl_scenes.h"

#include <CL/cl_ext.h>

#define EXTENSION(name) ((name##_fn)extension(#name))

static void *extension(const char *name)
{
    cl_platform_id platform;

    OK(clGetPlatformIDs(1, &platform, NULL));

    void *function = clGetExtensionFunctionAddressForPlatform(platform, name);

    REQUIRE(function);
    return function;
}

static void *allocate(const char *call, size_t size)
{
    cl_int error = -1;
    void *pointer =
        ((clDeviceMemAllocINTEL_fn)extension(call))(context, device, NULL, size, 0, &error);

    OK(error);
    return pointer;
}

static void copy(cl_bool blocking, void *target, const void *source, size_t size)
{
    OK(EXTENSION(clEnqueueMemcpyINTEL)(queue, blocking, target, source, size, NO_EVENTS));
}

void play_device_usm(void)
{
    const cl_int start = 41;
    cl_int result = 0;

    open_device();

    cl_kernel kernel = make_kernel("increment");
    void *cells = allocate("clDeviceMemAllocINTEL", 1000);
    void *other = allocate("clDeviceMemAllocINTEL", 20000);

    OK(EXTENSION(clEnqueueMemFillINTEL)(queue, cells, &start, sizeof(start), 512, NO_EVENTS));
    OK(EXTENSION(clSetKernelArgMemPointerINTEL)(kernel, 0, cells));
    OK(launch(queue, kernel, NULL));
    /* More often than the adapter has functions to hand out. */
    for (int turn = 0; turn < 100; turn++)
        copy(CL_FALSE, other, cells, 300);
    copy(CL_FALSE, cells, "abc", 3);
    copy(CL_TRUE, &result, other, sizeof(result));
    REQUIRE(result == 42);
    OK(EXTENSION(clMemFreeINTEL)(context, other));
}

void play_shared_usm(void)
{
    open_device();
    OK(EXTENSION(clMemFreeINTEL)(context, allocate("clSharedMemAllocINTEL", 1000)));
}

void play_host_usm(void)
{
    cl_int error;

    open_device();
    copy(CL_TRUE, EXTENSION(clHostMemAllocINTEL)(context, NULL, 64, 0, &error),
         allocate("clDeviceMemAllocINTEL", 1000), 20);
}

void play_system_usm(void)
{
    static cl_int cells[CELLS];

    open_device();
    OK(EXTENSION(clSetKernelArgMemPointerINTEL)(make_kernel("increment"), 0, cells));
}

/* No call of OpenCL's has more parameters than this read. Only one of the three does any work. */
void play_unknown_command(void)
{
    const size_t origin[3] = {0};
    const size_t region[3] = {1, 1, 1};
    cl_event event = NULL;
    char byte = 0;

    open_device();

    __typeof__(clEnqueueReadBufferRect) *read = extension("clEnqueueReadRectangleODD");
    __typeof__(clEnqueueSVMMigrateMem) *migrate = extension("clEnqueueMigrateMemINTEL");
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 1, "x", NULL);
    const void *cells = allocate("clDeviceMemAllocINTEL", 64);

    OK(migrate(queue, 1, &cells, NULL, 0, NO_EVENTS));
    REQUIRE(read(queue, NULL, CL_TRUE, origin, origin, region, 0, 0, 0, 0, &byte, NO_EVENTS) ==
            CL_INVALID_MEM_OBJECT);
    OK(read(queue, buffer, CL_TRUE, origin, origin, region, 0, 0, 0, 0, &byte, 0, NULL, &event));
    REQUIRE(byte == 'x');
    OK(clReleaseEvent(event));
}
