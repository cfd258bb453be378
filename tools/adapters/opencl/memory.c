#include "opencl/memory.h"

#include <stdlib.h>

#include "common/adapter.h"
#include "common/process.h"
#include "common/range_map.h"
#include "opencl/devices.h"

struct svm_block {
    struct range addresses;
    uint32_t device;
    enum residence residence;
    struct mapping mapping;
};

static struct range_map svm_blocks;

static bool is_svm(const void *pointer)
{
    bool found;

    process_lock();
    found = range_map_find(&svm_blocks, (uintptr_t)pointer) != NULL;
    process_unlock();
    return found;
}

/* 1 where the image has no such dimension. */
static size_t image_extent(cl_mem image, cl_image_info name)
{
    size_t extent = 0;

    next.clGetImageInfo(image, name, sizeof(extent), &extent, NULL);
    return extent ? extent : 1;
}

uint64_t image_region_bytes(cl_mem image, const size_t region[3])
{
    return region_cells(region) * image_extent(image, CL_IMAGE_ELEMENT_SIZE);
}

/* Without the padding that the driver or the program's pitches add. */
static uint64_t image_bytes(cl_mem image)
{
    const size_t region[3] = {image_extent(image, CL_IMAGE_WIDTH),
                              image_extent(image, CL_IMAGE_HEIGHT),
                              image_extent(image, CL_IMAGE_DEPTH)};

    return image_region_bytes(image, region) * image_extent(image, CL_IMAGE_ARRAY_SIZE);
}

static void destroyed(cl_mem memory, void *device)
{
    adapter_memory_free((uint32_t)(uintptr_t)device, (uintptr_t)memory, TELEM_UNKNOWN);
}

static cl_mem created(cl_mem memory, cl_context context, cl_mem_flags flags, uint64_t bytes)
{
    uintptr_t device;

    if (!memory)
        return NULL;
    if (flags & CL_MEM_COPY_HOST_PTR)
        work_count_bytes(TRANSFER_UPLOAD, bytes, telem_site_path());
    /* The driver fetches the contents unasked. Later ones must go through a map, which counts. */
    if ((flags & CL_MEM_USE_HOST_PTR) && !(flags & CL_MEM_WRITE_ONLY))
        mapping_count_closed(HIDES_UPLOADS);
    device = device_number_of_context(context);
    if (next.clSetMemObjectDestructorCallback(memory, destroyed, (void *)device) == CL_SUCCESS)
        adapter_memory_alloc((uint32_t)device, (uintptr_t)memory, bytes, TELEM_UNKNOWN);
    else
        adapter_count_errors("no_memory", 1);
    return memory;
}

/* A buffer over shared virtual memory has no storage of its own. */
static cl_mem buffer_created(cl_mem buffer, cl_context context, cl_mem_flags flags, size_t size,
                             const void *host)
{
    if ((flags & CL_MEM_USE_HOST_PTR) && is_svm(host))
        return buffer;
    return created(buffer, context, flags, size);
}

/* Nor has an image over another memory object. `description` is NULL for the oldest calls. */
static cl_mem image_created(cl_mem image, cl_context context, cl_mem_flags flags,
                            const cl_image_desc *description)
{
    if (!image || (description && description->buffer))
        return image;
    return created(image, context, flags, image_bytes(image));
}

static cl_mem create_buffer(cl_context context, cl_mem_flags flags, size_t size, void *host,
                            cl_int *error)
{
    cl_mem buffer = next.clCreateBuffer(context, flags, size, host, error);

    return buffer_created(buffer, context, flags, size, host);
}

static cl_mem create_buffer_with_properties(cl_context context, const cl_mem_properties *properties,
                                            cl_mem_flags flags, size_t size, void *host,
                                            cl_int *error)
{
    cl_mem buffer =
        next.clCreateBufferWithProperties(context, properties, flags, size, host, error);

    return buffer_created(buffer, context, flags, size, host);
}

static cl_mem create_image(cl_context context, cl_mem_flags flags, const cl_image_format *format,
                           const cl_image_desc *description, void *host, cl_int *error)
{
    cl_mem image = next.clCreateImage(context, flags, format, description, host, error);

    return image_created(image, context, flags, description);
}

static cl_mem create_image_with_properties(cl_context context, const cl_mem_properties *properties,
                                           cl_mem_flags flags, const cl_image_format *format,
                                           const cl_image_desc *description, void *host,
                                           cl_int *error)
{
    cl_mem image = next.clCreateImageWithProperties(context, properties, flags, format, description,
                                                    host, error);

    return image_created(image, context, flags, description);
}

static cl_mem create_image_2d(cl_context context, cl_mem_flags flags, const cl_image_format *format,
                              size_t width, size_t height, size_t row_pitch, void *host,
                              cl_int *error)
{
    cl_mem image =
        next.clCreateImage2D(context, flags, format, width, height, row_pitch, host, error);

    return image_created(image, context, flags, NULL);
}

static cl_mem create_image_3d(cl_context context, cl_mem_flags flags, const cl_image_format *format,
                              size_t width, size_t height, size_t depth, size_t row_pitch,
                              size_t slice_pitch, void *host, cl_int *error)
{
    cl_mem image = next.clCreateImage3D(context, flags, format, width, height, depth, row_pitch,
                                        slice_pitch, host, error);

    return image_created(image, context, flags, NULL);
}

static bool is_on_device(const void *pointer)
{
    process_lock();

    const struct svm_block *block = range_map_find(&svm_blocks, (uintptr_t)pointer);
    bool on_device = block && block->residence == ON_DEVICE;

    process_unlock();
    return on_device;
}

enum transfer memory_direction(const void *target, const void *source)
{
    bool to_device = is_on_device(target);

    if (to_device == is_on_device(source))
        return TRANSFER_COPY;
    return to_device ? TRANSFER_UPLOAD : TRANSFER_DOWNLOAD;
}

/* Only fine-grained memory may be touched without a map. */
static unsigned hidden_by_svm(cl_svm_mem_flags flags)
{
    if (!(flags & CL_MEM_SVM_FINE_GRAIN_BUFFER))
        return 0;
    if (flags & CL_MEM_READ_ONLY)
        return HIDES_UPLOADS;
    return flags & CL_MEM_WRITE_ONLY ? HIDES_DOWNLOADS : HIDES_UPLOADS | HIDES_DOWNLOADS;
}

void memory_allocated(cl_context context, const void *pointer, size_t size,
                      enum residence residence, unsigned hides)
{
    struct svm_block *block = pointer ? adapter_allocate(sizeof(*block)) : NULL;

    if (!block)
        return;
    block->addresses = (struct range){(uintptr_t)pointer, (uintptr_t)pointer + size - 1};
    block->device = device_number_of_context(context);
    block->residence = residence;
    if (residence == ON_DEVICE)
        adapter_memory_alloc(block->device, (uintptr_t)pointer, size, TELEM_UNKNOWN);
    mapping_open(&block->mapping, hides);
    process_lock();
    range_map_put(&svm_blocks, &block->addresses);
    process_unlock();
}

static void *svm_alloc(cl_context context, cl_svm_mem_flags flags, size_t size, cl_uint alignment)
{
    void *pointer = next.clSVMAlloc(context, flags, size, alignment);

    memory_allocated(context, pointer, size, ON_DEVICE, hidden_by_svm(flags));
    return pointer;
}

void memory_freed(const void *pointer)
{
    struct svm_block *block;

    process_lock();
    block = range_map_take(&svm_blocks, (uintptr_t)pointer);
    process_unlock();
    if (!block)
        return;
    if (block->residence == ON_DEVICE)
        adapter_memory_free(block->device, block->addresses.first, TELEM_UNKNOWN);
    mapping_close(&block->mapping, HIDES_UPLOADS | HIDES_DOWNLOADS);
    free(block);
}

static void svm_free(cl_context context, void *pointer)
{
    /* First: once it is free, another thread may be given the same address. */
    memory_freed(pointer);
    next.clSVMFree(context, pointer);
}

static cl_int enqueue_svm_free(cl_command_queue queue, cl_uint count, void **pointers,
                               void (*release)(cl_command_queue, cl_uint, void **, void *),
                               void *context, cl_uint wait_count, const cl_event *wait_list,
                               cl_event *event)
{
    cl_int status = next.clEnqueueSVMFree(queue, count, pointers, release, context, wait_count,
                                          wait_list, event);

    /* A function of the program's frees them with clSVMFree(), or not at all. */
    if (status == CL_SUCCESS && !release)
        for (cl_uint index = 0; index < count; index++)
            memory_freed(pointers[index]);
    return status;
}

void memory_shared_for_good(void)
{
    static struct mapping system_memory;

    process_lock();
    mapping_open(&system_memory, HIDES_UPLOADS | HIDES_DOWNLOADS);
    process_unlock();
}

/* With system SVM a kernel takes any pointer. */
void memory_given_to_kernel(const void *pointer)
{
    if (pointer && !is_svm(pointer))
        memory_shared_for_good();
}

static cl_int set_svm_argument(cl_kernel kernel, cl_uint index, const void *pointer)
{
    cl_int status = next.clSetKernelArgSVMPointer(kernel, index, pointer);

    if (status == CL_SUCCESS)
        memory_given_to_kernel(pointer);
    return status;
}

void memory_hook(cl_icd_dispatch *dispatch)
{
    dispatch->clCreateBuffer = create_buffer;
    dispatch->clCreateBufferWithProperties = create_buffer_with_properties;
    dispatch->clCreateImage = create_image;
    dispatch->clCreateImageWithProperties = create_image_with_properties;
    dispatch->clCreateImage2D = create_image_2d;
    dispatch->clCreateImage3D = create_image_3d;
    dispatch->clSVMAlloc = svm_alloc;
    dispatch->clSetKernelArgSVMPointer = set_svm_argument;
    dispatch->clSVMFree = svm_free;
    dispatch->clEnqueueSVMFree = enqueue_svm_free;
}
