/* A map for reading is a download; a map for writing is an upload, when it is unmapped. */
#include <stdlib.h>

#include "common/adapter.h"
#include "common/process.h"
#include "common/range_map.h"
#include "opencl/command.h"
#include "opencl/memory.h"

/* Maps for writing may not overlap, so the address tells them apart. */
struct written_map {
    struct range address;
    uint64_t bytes;
};

static struct range_map written_maps;

static void keep(struct written_map *map)
{
    process_lock();
    range_map_put(&written_maps, &map->address);
    process_unlock();
}

static struct written_map *take(const void *pointer)
{
    struct written_map *map;

    process_lock();
    map = range_map_take(&written_maps, (uintptr_t)pointer);
    process_unlock();
    return map;
}

static void mapped(struct command *command, const void *pointer, cl_map_flags flags, uint64_t bytes)
{
    struct written_map *map;

    command_moved(command, TRANSFER_DOWNLOAD, flags & CL_MAP_READ ? bytes : 0);
    if (!(flags & (CL_MAP_WRITE | CL_MAP_WRITE_INVALIDATE_REGION))) {
        /* The address may be that of a map whose buffer was released without an unmap. */
        free(take(pointer));
        return;
    }
    map = adapter_allocate(sizeof(*map));
    if (map) {
        *map = (struct written_map){{(uintptr_t)pointer, (uintptr_t)pointer}, bytes};
        keep(map);
    }
}

/* `map` is taken before the call: afterwards another thread may be given the same address. */
static cl_int unmapped(struct command *command, struct written_map *map, cl_int status)
{
    if (command_accepted(command, status)) {
        command_moved(command, TRANSFER_UPLOAD, map ? map->bytes : 0);
        free(map);
    } else if (map) {
        keep(map);
    }
    return status;
}

static void *map_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, cl_map_flags flags,
                        size_t offset, size_t size, cl_uint wait_count, const cl_event *wait_list,
                        cl_event *event, cl_int *error)
{
    struct command command;
    void *pointer;

    command_begin(&command, queue, blocking, wait_count, wait_list, event);
    pointer = next.clEnqueueMapBuffer(queue, buffer, blocking, flags, offset, size, wait_count,
                                      wait_list, command.event, error);
    if (command_accepted(&command, pointer ? CL_SUCCESS : CL_MAP_FAILURE))
        mapped(&command, pointer, flags, size);
    return pointer;
}

static void *map_image(cl_command_queue queue, cl_mem image, cl_bool blocking, cl_map_flags flags,
                       const size_t *origin, const size_t *region, size_t *row_pitch,
                       size_t *slice_pitch, cl_uint wait_count, const cl_event *wait_list,
                       cl_event *event, cl_int *error)
{
    struct command command;
    void *pointer;

    command_begin(&command, queue, blocking, wait_count, wait_list, event);
    pointer = next.clEnqueueMapImage(queue, image, blocking, flags, origin, region, row_pitch,
                                     slice_pitch, wait_count, wait_list, command.event, error);
    if (command_accepted(&command, pointer ? CL_SUCCESS : CL_MAP_FAILURE))
        mapped(&command, pointer, flags, image_region_bytes(image, region));
    return pointer;
}

static cl_int map_svm(cl_command_queue queue, cl_bool blocking, cl_map_flags flags, void *pointer,
                      size_t size, cl_uint wait_count, const cl_event *wait_list, cl_event *event)
{
    struct command command;
    cl_int status;

    command_begin(&command, queue, blocking, wait_count, wait_list, event);
    status = next.clEnqueueSVMMap(queue, blocking, flags, pointer, size, wait_count, wait_list,
                                  command.event);
    if (command_accepted(&command, status))
        mapped(&command, pointer, flags, size);
    return status;
}

static cl_int unmap_object(cl_command_queue queue, cl_mem memory, void *pointer, cl_uint wait_count,
                           const cl_event *wait_list, cl_event *event)
{
    struct written_map *map = take(pointer);
    struct command command;

    command_begin(&command, queue, CL_FALSE, wait_count, wait_list, event);
    return unmapped(
        &command, map,
        next.clEnqueueUnmapMemObject(queue, memory, pointer, wait_count, wait_list, command.event));
}

static cl_int unmap_svm(cl_command_queue queue, void *pointer, cl_uint wait_count,
                        const cl_event *wait_list, cl_event *event)
{
    struct written_map *map = take(pointer);
    struct command command;

    command_begin(&command, queue, CL_FALSE, wait_count, wait_list, event);
    return unmapped(&command, map,
                    next.clEnqueueSVMUnmap(queue, pointer, wait_count, wait_list, command.event));
}

void maps_hook(cl_icd_dispatch *dispatch)
{
    dispatch->clEnqueueMapBuffer = map_buffer;
    dispatch->clEnqueueMapImage = map_image;
    dispatch->clEnqueueSVMMap = map_svm;
    dispatch->clEnqueueUnmapMemObject = unmap_object;
    dispatch->clEnqueueSVMUnmap = unmap_svm;
}
