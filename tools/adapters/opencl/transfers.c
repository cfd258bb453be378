/* The calls that read, write, copy and fill. Bytes count when the driver accepts the call. */
#include "opencl/command.h"
#include "opencl/memory.h"

static cl_int read_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                          size_t size, void *host, cl_uint wait_count, const cl_event *wait_list,
                          cl_event *event)
{
    struct command command;
    cl_int status;

    command_begin(&command, queue, blocking, wait_count, wait_list, event);
    status = next.clEnqueueReadBuffer(queue, buffer, blocking, offset, size, host, wait_count,
                                      wait_list, command.event);
    if (command_accepted(&command, status))
        command_moved(&command, TRANSFER_DOWNLOAD, size);
    return status;
}

static cl_int read_rectangle(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                             const size_t *buffer_origin, const size_t *host_origin,
                             const size_t *region, size_t buffer_row_pitch,
                             size_t buffer_slice_pitch, size_t host_row_pitch,
                             size_t host_slice_pitch, void *host, cl_uint wait_count,
                             const cl_event *wait_list, cl_event *event)
{
    struct command command;
    cl_int status;

    command_begin(&command, queue, blocking, wait_count, wait_list, event);
    status =
        next.clEnqueueReadBufferRect(queue, buffer, blocking, buffer_origin, host_origin, region,
                                     buffer_row_pitch, buffer_slice_pitch, host_row_pitch,
                                     host_slice_pitch, host, wait_count, wait_list, command.event);
    if (command_accepted(&command, status))
        command_moved(&command, TRANSFER_DOWNLOAD, region_cells(region));
    return status;
}

static cl_int read_image(cl_command_queue queue, cl_mem image, cl_bool blocking,
                         const size_t *origin, const size_t *region, size_t row_pitch,
                         size_t slice_pitch, void *host, cl_uint wait_count,
                         const cl_event *wait_list, cl_event *event)
{
    struct command command;
    cl_int status;

    command_begin(&command, queue, blocking, wait_count, wait_list, event);
    status = next.clEnqueueReadImage(queue, image, blocking, origin, region, row_pitch, slice_pitch,
                                     host, wait_count, wait_list, command.event);
    if (command_accepted(&command, status))
        command_moved(&command, TRANSFER_DOWNLOAD, image_region_bytes(image, region));
    return status;
}

static cl_int write_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                           size_t size, const void *host, cl_uint wait_count,
                           const cl_event *wait_list, cl_event *event)
{
    struct command command;
    cl_int status;

    command_begin(&command, queue, blocking, wait_count, wait_list, event);
    status = next.clEnqueueWriteBuffer(queue, buffer, blocking, offset, size, host, wait_count,
                                       wait_list, command.event);
    if (command_accepted(&command, status))
        command_moved(&command, TRANSFER_UPLOAD, size);
    return status;
}

static cl_int write_rectangle(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                              const size_t *buffer_origin, const size_t *host_origin,
                              const size_t *region, size_t buffer_row_pitch,
                              size_t buffer_slice_pitch, size_t host_row_pitch,
                              size_t host_slice_pitch, const void *host, cl_uint wait_count,
                              const cl_event *wait_list, cl_event *event)
{
    struct command command;
    cl_int status;

    command_begin(&command, queue, blocking, wait_count, wait_list, event);
    status =
        next.clEnqueueWriteBufferRect(queue, buffer, blocking, buffer_origin, host_origin, region,
                                      buffer_row_pitch, buffer_slice_pitch, host_row_pitch,
                                      host_slice_pitch, host, wait_count, wait_list, command.event);
    if (command_accepted(&command, status))
        command_moved(&command, TRANSFER_UPLOAD, region_cells(region));
    return status;
}

static cl_int write_image(cl_command_queue queue, cl_mem image, cl_bool blocking,
                          const size_t *origin, const size_t *region, size_t row_pitch,
                          size_t slice_pitch, const void *host, cl_uint wait_count,
                          const cl_event *wait_list, cl_event *event)
{
    struct command command;
    cl_int status;

    command_begin(&command, queue, blocking, wait_count, wait_list, event);
    status = next.clEnqueueWriteImage(queue, image, blocking, origin, region, row_pitch,
                                      slice_pitch, host, wait_count, wait_list, command.event);
    if (command_accepted(&command, status))
        command_moved(&command, TRANSFER_UPLOAD, image_region_bytes(image, region));
    return status;
}

static cl_int copy_buffer(cl_command_queue queue, cl_mem source, cl_mem target,
                          size_t source_offset, size_t target_offset, size_t size,
                          cl_uint wait_count, const cl_event *wait_list, cl_event *event)
{
    struct command command;
    cl_int status;

    command_begin(&command, queue, CL_FALSE, wait_count, wait_list, event);
    status = next.clEnqueueCopyBuffer(queue, source, target, source_offset, target_offset, size,
                                      wait_count, wait_list, command.event);
    if (command_accepted(&command, status))
        command_moved(&command, TRANSFER_COPY, size);
    return status;
}

static cl_int copy_rectangle(cl_command_queue queue, cl_mem source, cl_mem target,
                             const size_t *source_origin, const size_t *target_origin,
                             const size_t *region, size_t source_row_pitch,
                             size_t source_slice_pitch, size_t target_row_pitch,
                             size_t target_slice_pitch, cl_uint wait_count,
                             const cl_event *wait_list, cl_event *event)
{
    struct command command;
    cl_int status;

    command_begin(&command, queue, CL_FALSE, wait_count, wait_list, event);
    status =
        next.clEnqueueCopyBufferRect(queue, source, target, source_origin, target_origin, region,
                                     source_row_pitch, source_slice_pitch, target_row_pitch,
                                     target_slice_pitch, wait_count, wait_list, command.event);
    if (command_accepted(&command, status))
        command_moved(&command, TRANSFER_COPY, region_cells(region));
    return status;
}

static cl_int copy_image(cl_command_queue queue, cl_mem source, cl_mem target,
                         const size_t *source_origin, const size_t *target_origin,
                         const size_t *region, cl_uint wait_count, const cl_event *wait_list,
                         cl_event *event)
{
    struct command command;
    cl_int status;

    command_begin(&command, queue, CL_FALSE, wait_count, wait_list, event);
    status = next.clEnqueueCopyImage(queue, source, target, source_origin, target_origin, region,
                                     wait_count, wait_list, command.event);
    if (command_accepted(&command, status))
        command_moved(&command, TRANSFER_COPY, image_region_bytes(source, region));
    return status;
}

static cl_int copy_image_to_buffer(cl_command_queue queue, cl_mem source, cl_mem target,
                                   const size_t *origin, const size_t *region, size_t offset,
                                   cl_uint wait_count, const cl_event *wait_list, cl_event *event)
{
    struct command command;
    cl_int status;

    command_begin(&command, queue, CL_FALSE, wait_count, wait_list, event);
    status = next.clEnqueueCopyImageToBuffer(queue, source, target, origin, region, offset,
                                             wait_count, wait_list, command.event);
    if (command_accepted(&command, status))
        command_moved(&command, TRANSFER_COPY, image_region_bytes(source, region));
    return status;
}

static cl_int copy_buffer_to_image(cl_command_queue queue, cl_mem source, cl_mem target,
                                   size_t offset, const size_t *origin, const size_t *region,
                                   cl_uint wait_count, const cl_event *wait_list, cl_event *event)
{
    struct command command;
    cl_int status;

    command_begin(&command, queue, CL_FALSE, wait_count, wait_list, event);
    status = next.clEnqueueCopyBufferToImage(queue, source, target, offset, origin, region,
                                             wait_count, wait_list, command.event);
    if (command_accepted(&command, status))
        command_moved(&command, TRANSFER_COPY, image_region_bytes(target, region));
    return status;
}

static cl_int copy_svm(cl_command_queue queue, cl_bool blocking, void *target, const void *source,
                       size_t size, cl_uint wait_count, const cl_event *wait_list, cl_event *event)
{
    struct command command;
    cl_int status;

    command_begin(&command, queue, blocking, wait_count, wait_list, event);
    status = next.clEnqueueSVMMemcpy(queue, blocking, target, source, size, wait_count, wait_list,
                                     command.event);
    if (command_accepted(&command, status))
        command_moved(&command, memory_direction(target, source), size);
    return status;
}

static cl_int fill_buffer(cl_command_queue queue, cl_mem buffer, const void *pattern,
                          size_t pattern_size, size_t offset, size_t size, cl_uint wait_count,
                          const cl_event *wait_list, cl_event *event)
{
    struct command command;
    cl_int status;

    command_begin(&command, queue, CL_FALSE, wait_count, wait_list, event);
    status = next.clEnqueueFillBuffer(queue, buffer, pattern, pattern_size, offset, size,
                                      wait_count, wait_list, command.event);
    if (command_accepted(&command, status))
        command_moved(&command, TRANSFER_FILL, size);
    return status;
}

static cl_int fill_image(cl_command_queue queue, cl_mem image, const void *colour,
                         const size_t origin[3], const size_t region[3], cl_uint wait_count,
                         const cl_event *wait_list, cl_event *event)
{
    struct command command;
    cl_int status;

    command_begin(&command, queue, CL_FALSE, wait_count, wait_list, event);
    status = next.clEnqueueFillImage(queue, image, colour, origin, region, wait_count, wait_list,
                                     command.event);
    if (command_accepted(&command, status))
        command_moved(&command, TRANSFER_FILL, image_region_bytes(image, region));
    return status;
}

static cl_int fill_svm(cl_command_queue queue, void *target, const void *pattern,
                       size_t pattern_size, size_t size, cl_uint wait_count,
                       const cl_event *wait_list, cl_event *event)
{
    struct command command;
    cl_int status;

    command_begin(&command, queue, CL_FALSE, wait_count, wait_list, event);
    status = next.clEnqueueSVMMemFill(queue, target, pattern, pattern_size, size, wait_count,
                                      wait_list, command.event);
    if (command_accepted(&command, status))
        command_moved(&command, TRANSFER_FILL, size);
    return status;
}

void transfers_hook(cl_icd_dispatch *dispatch)
{
    dispatch->clEnqueueReadBuffer = read_buffer;
    dispatch->clEnqueueReadBufferRect = read_rectangle;
    dispatch->clEnqueueReadImage = read_image;
    dispatch->clEnqueueWriteBuffer = write_buffer;
    dispatch->clEnqueueWriteBufferRect = write_rectangle;
    dispatch->clEnqueueWriteImage = write_image;
    dispatch->clEnqueueCopyBuffer = copy_buffer;
    dispatch->clEnqueueCopyBufferRect = copy_rectangle;
    dispatch->clEnqueueCopyImage = copy_image;
    dispatch->clEnqueueCopyImageToBuffer = copy_image_to_buffer;
    dispatch->clEnqueueCopyBufferToImage = copy_buffer_to_image;
    dispatch->clEnqueueSVMMemcpy = copy_svm;
    dispatch->clEnqueueFillBuffer = fill_buffer;
    dispatch->clEnqueueFillImage = fill_image;
    dispatch->clEnqueueSVMMemFill = fill_svm;
}
