/*
 * Heat spreads along a rod, in OpenCL. The program knows nothing of libtelemetry; it marks its
 * phases with NVTX, as programs do for Nsight. It hides a readback; --no-check leaves that out.
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <nvtx3/nvToolsExt.h>

enum { CELLS = 262144, STEPS = 50 };

static const char *source =
    "kernel void diffuse(global const float *from, global float *to) {\n"
    "    size_t last = get_global_size(0) - 1, i = get_global_id(0);\n"
    "    to[i] = (from[i ? i - 1 : 0] + from[i] + from[i < last ? i + 1 : last]) / 3;\n"
    "}\n";

static float host[CELLS];
static cl_command_queue queue;
static cl_kernel diffuse;
static int checking = 1;

static void ok(cl_int status)
{
    if (status != CL_SUCCESS) {
        fprintf(stderr, "heat: OpenCL fails with error %d\n", status);
        exit(1);
    }
}

static void check_finite(cl_mem rod)
{
    ok(clEnqueueReadBuffer(queue, rod, CL_TRUE, 0, sizeof(host), host, 0, NULL, NULL));
    for (size_t cell = 0; cell < CELLS; cell++)
        if (!isfinite(host[cell]))
            abort();
}

static void forward(cl_mem from, cl_mem to)
{
    nvtxRangePushA("forward");
    ok(clSetKernelArg(diffuse, 0, sizeof(cl_mem), &from));
    ok(clSetKernelArg(diffuse, 1, sizeof(cl_mem), &to));
    ok(clEnqueueNDRangeKernel(queue, diffuse, 1, NULL, &(size_t){CELLS}, NULL, 0, NULL, NULL));
    if (checking)
        check_finite(to);
    nvtxRangePop();
}

static float read_first_cell(cl_mem rod)
{
    float first;

    nvtxRangePushA("log");
    ok(clEnqueueReadBuffer(queue, rod, CL_TRUE, 0, sizeof(first), &first, 0, NULL, NULL));
    nvtxRangePop();
    return first;
}

int main(int argc, char **argv)
{
    cl_platform_id platform;
    cl_device_id device;
    cl_context context;
    cl_program program;
    cl_mem rods[2];
    float first = 0;

    checking = argc < 2 || strcmp(argv[1], "--no-check") != 0;
    ok(clGetPlatformIDs(1, &platform, NULL));
    ok(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueue(context, device, 0, NULL);
    program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    ok(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    diffuse = clCreateKernel(program, "diffuse", NULL);
    host[0] = 1000;
    rods[0] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof(host), host, NULL);
    rods[1] = clCreateBuffer(context, 0, sizeof(host), NULL, NULL);

    for (int step = 0; step < STEPS; step++) {
        nvtxRangePushA("step");
        forward(rods[step % 2], rods[1 - step % 2]);
        if (step % 10 == 9)
            first = read_first_cell(rods[1 - step % 2]);
        nvtxRangePop();
    }
    printf("the hot end has cooled to %.1f\n", first);

    clReleaseMemObject(rods[0]);
    clReleaseMemObject(rods[1]);
    clReleaseKernel(diffuse);
    clReleaseProgram(program);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    return 0;
}
