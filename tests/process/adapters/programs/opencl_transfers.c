/* Each call moves an amount of its own, so that a sum shows which one went uncounted. */
#include "opencl_scenes.h"

#define SIZES(x, y, z) ((const size_t[]){x, y, z})

static const size_t origin[3];
static const cl_image_format four_bytes = {CL_RGBA, CL_UNSIGNED_INT8};
static char host[1 << 16];

void play_buffers(void)
{
    cl_mem first;
    cl_mem second;

    open_device();
    first = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 10000, host, NULL);
    second = clCreateBufferWithProperties(context, NULL, CL_MEM_COPY_HOST_PTR, 20000, host, NULL);
    OK(clEnqueueWriteBuffer(queue, first, CL_FALSE, 0, 1000, host, NO_EVENTS));
    OK(clEnqueueWriteBufferRect(queue, first, CL_TRUE, origin, origin, SIZES(5, 4, 3), 50, 500, 0,
                                0, host, NO_EVENTS));
    OK(clEnqueueCopyBuffer(queue, first, second, 0, 0, 3000, NO_EVENTS));
    OK(clEnqueueCopyBufferRect(queue, first, second, origin, origin, SIZES(7, 2, 2), 0, 0, 0, 0,
                               NO_EVENTS));
    OK(clEnqueueFillBuffer(queue, second, "x", 1, 0, 500, NO_EVENTS));
    OK(clEnqueueReadBufferRect(queue, second, CL_FALSE, origin, origin, SIZES(3, 3, 2), 0, 0, 0, 0,
                               host + 5000, NO_EVENTS));
    OK(clEnqueueReadBuffer(queue, second, CL_TRUE, 0, 2000, host, NO_EVENTS));
    REQUIRE(host[0] == 'x');
}

static cl_image_desc plane(size_t width, size_t height)
{
    return (cl_image_desc){
        .image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = width, .image_height = height};
}

void play_images(void)
{
    const cl_mem_flags copied = CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR;
    const cl_image_desc square = plane(10, 10);
    const cl_image_desc layers = {.image_type = CL_MEM_OBJECT_IMAGE2D_ARRAY,
                                  .image_width = 4,
                                  .image_height = 4,
                                  .image_array_size = 5};
    cl_mem first;
    cl_mem second;
    cl_mem buffer;

    open_device();
    buffer = make_buffer(1000);
    first = clCreateImage(context, copied, &four_bytes, &square, host, NULL);
    second = clCreateImage2D(context, copied, &four_bytes, 20, 20, 0, host, NULL);
    REQUIRE(clCreateImage3D(context, copied, &four_bytes, 2, 3, 4, 0, 0, host, NULL));
    REQUIRE(clCreateImageWithProperties(context, NULL, copied, &four_bytes, &layers, host, NULL));
    OK(clEnqueueWriteImage(queue, first, CL_TRUE, origin, SIZES(3, 3, 1), 0, 0, host, NO_EVENTS));
    OK(clEnqueueCopyImage(queue, first, second, origin, origin, SIZES(5, 5, 1), NO_EVENTS));
    OK(clEnqueueCopyImageToBuffer(queue, first, buffer, origin, SIZES(2, 5, 1), 0, NO_EVENTS));
    OK(clEnqueueCopyBufferToImage(queue, buffer, first, 0, origin, SIZES(1, 2, 1), NO_EVENTS));
    OK(clEnqueueReadImage(queue, second, CL_TRUE, origin, SIZES(7, 2, 1), 0, 0, host, NO_EVENTS));
}

static void map_and_unmap(cl_mem buffer, cl_map_flags flags, size_t size)
{
    void *pointer = clEnqueueMapBuffer(queue, buffer, CL_TRUE, flags, 0, size, NO_EVENTS, NULL);

    OK(clEnqueueUnmapMemObject(queue, buffer, pointer, NO_EVENTS));
}

void play_maps(void)
{
    const cl_image_desc square = plane(10, 10);
    size_t pitch;
    cl_mem buffer;
    cl_mem image;
    void *pointer;

    open_device();
    buffer = make_buffer(100000);
    map_and_unmap(buffer, CL_MAP_WRITE, 1);
    map_and_unmap(buffer, CL_MAP_READ, 20);
    map_and_unmap(buffer, CL_MAP_WRITE_INVALIDATE_REGION, 3000);
    map_and_unmap(buffer, CL_MAP_READ | CL_MAP_WRITE, 40000);
    image = clCreateImage(context, CL_MEM_READ_WRITE, &four_bytes, &square, NULL, NULL);
    pointer = clEnqueueMapImage(queue, image, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, origin,
                                SIZES(5, 5, 1), &pitch, NULL, NO_EVENTS, NULL);
    REQUIRE(clEnqueueUnmapMemObject(queue, buffer, pointer, NO_EVENTS) != CL_SUCCESS);
    OK(clEnqueueUnmapMemObject(queue, image, pointer, NO_EVENTS));
    /* Never unmapped, so never uploaded. */
    REQUIRE(clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_WRITE, 0, 7, NO_EVENTS, NULL));
}

void play_svm(void)
{
    char *first;
    void *second;

    open_device();
    first = clSVMAlloc(context, CL_MEM_READ_WRITE, 10000, 0);
    second = clSVMAlloc(context, CL_MEM_READ_WRITE, 20000, 0);
    REQUIRE(clSVMAlloc(context, CL_MEM_READ_WRITE, 512, 0));
    OK(clEnqueueSVMMemcpy(queue, CL_TRUE, first + 100, host, 1, NO_EVENTS));
    OK(clEnqueueSVMMemcpy(queue, CL_TRUE, host, first + 9980, 20, NO_EVENTS));
    OK(clEnqueueSVMMemcpy(queue, CL_FALSE, second, first, 300, NO_EVENTS));
    OK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, first, 4000, NO_EVENTS));
    OK(clEnqueueSVMUnmap(queue, first, NO_EVENTS));
    OK(clEnqueueSVMFree(queue, 1, &second, NULL, NULL, NO_EVENTS));
    OK(clFinish(queue));
    clSVMFree(context, first);
}

void play_memory(void)
{
    const cl_buffer_region part = {0, 256};
    const cl_image_desc square = plane(10, 10);
    cl_mem parent;
    cl_mem child;

    open_device();
    REQUIRE(clCreateImage(context, CL_MEM_READ_WRITE, &four_bytes, &square, NULL, NULL));
    parent = make_buffer(10000);
    child = clCreateSubBuffer(parent, 0, CL_BUFFER_CREATE_TYPE_REGION, &part, NULL);
    OK(clReleaseMemObject(parent));
    scene_pause();
    OK(clReleaseMemObject(child));
    scene_pause();
}

void play_fills(void)
{
    cl_mem first;

    open_device();
    first = make_buffer(sizeof(host));
    OK(clEnqueueFillBuffer(queue, first, "", 1, 0, 4096, NO_EVENTS));
    OK(clEnqueueWriteBuffer(queue, first, CL_FALSE, 0, 100, host, NO_EVENTS));
    OK(clEnqueueCopyBuffer(queue, first, make_buffer(20), 0, 0, 20, NO_EVENTS));
    OK(clEnqueueReadBuffer(queue, first, CL_TRUE, 0, 3, host + 100, NO_EVENTS));
}

void play_host_pointer(void)
{
    open_device();
    REQUIRE(clCreateBuffer(context, CL_MEM_USE_HOST_PTR, sizeof(host), host, NULL));
}

static void increment_in_place(cl_int *cells)
{
    cl_kernel kernel = make_kernel("increment");

    REQUIRE(cells);
    cells[0] = 41;
    OK(clSetKernelArgSVMPointer(kernel, 0, cells));
    OK(launch(queue, kernel, NULL));
    OK(clFinish(queue));
    REQUIRE(cells[0] == 42);
}

void play_fine_svm(void)
{
    cl_int *cells;

    open_device();
    cells = clSVMAlloc(context, CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER,
                       CELLS * sizeof(*cells), 0);
    increment_in_place(cells);
    clSVMFree(context, cells);
}

void play_system_svm(void)
{
    static cl_int cells[CELLS];

    open_device();
    increment_in_place(cells);
}
