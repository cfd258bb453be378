#include "cupti/memory.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>

#include "common/adapter.h"
#include "common/mappings.h"
#include "common/process.h"
#include "common/range_map.h"
#include "cupti/objects.h"

enum { ON_HOST = -1, IMPORTED = -2 };

struct block {
    struct range range;
    int value;
    struct mapping mapping;
};

/* Under process_lock(). */
static struct range_map places;   /* by address: an enum place */
static struct range_map handles;  /* by handle: the device, or ON_HOST */
static struct range_map mappings; /* by address: the device, ON_HOST or IMPORTED */

static void put(struct range_map *map, uint64_t first, uint64_t count, int value)
{
    struct block *block = count ? adapter_allocate(sizeof(*block)) : NULL;

    if (!block)
        return;
    *block = (struct block){.range = {first, first + count - 1}, .value = value};
    process_lock();
    range_map_put(map, &block->range);
    process_unlock();
}

static int find(struct range_map *map, uint64_t key, int otherwise)
{
    const struct block *block;
    int value;

    process_lock();
    block = range_map_find(map, key);
    value = block ? block->value : otherwise;
    process_unlock();
    return value;
}

static struct block *take(struct range_map *map, uint64_t key)
{
    struct block *block;

    process_lock();
    block = range_map_take(map, key);
    process_unlock();
    return block;
}

/*
 * The driver may not be asked inside a callback. But the host cannot read a device's memory.
 * Where a sandbox forbids the test, the answer is the one that misses no wait.
 */
static bool host_can_read(uint64_t address)
{
    char byte;
    struct iovec to = {&byte, 1};
    struct iovec from = {(void *)(uintptr_t)address, 1};

    return process_vm_readv(getpid(), &to, 1, &from, 1, 0) == 1 || errno != EFAULT;
}

enum place memory_place(CUmemorytype type, uint64_t address)
{
    enum place place;

    if (type != CU_MEMORYTYPE_HOST && type != CU_MEMORYTYPE_UNIFIED)
        return PLACE_DEVICE;
    place = find(&places, address, PLACE_PAGEABLE);
    if (type == CU_MEMORYTYPE_HOST)
        return place == PLACE_PAGEABLE ? PLACE_PAGEABLE : PLACE_PINNED;
    if (place == PLACE_PAGEABLE && !host_can_read(address))
        return PLACE_DEVICE;
    return place;
}

void memory_pinned(uint64_t address, uint64_t bytes)
{
    put(&places, address, bytes, PLACE_PINNED);
}

static void open_mapping(uint64_t address)
{
    /* For memory that was pinned while the adapter stood aside. */
    static struct mapping unknown;

    process_lock();

    struct block *block = range_map_find(&places, address);

    mapping_open(block ? &block->mapping : &unknown, HIDES_UPLOADS | HIDES_DOWNLOADS);
    process_unlock();
}

void memory_managed(uint64_t address, uint64_t bytes)
{
    if (bytes == 0)
        return;
    put(&places, address, bytes, PLACE_DEVICE);
    open_mapping(address);
}

void memory_given_to_kernels(uint64_t address)
{
    if (address && !objects_caller_is_vendors())
        open_mapping(address);
}

void memory_freed(uint64_t address)
{
    struct block *block = take(&places, address);

    if (block)
        mapping_close(&block->mapping, HIDES_UPLOADS | HIDES_DOWNLOADS);
    free(block);
}

void memory_created(const cuMemCreate_params *call)
{
    const CUmemLocation *where = &call->prop->location;

    put(&handles, *call->handle, 1,
        where->type == CU_MEM_LOCATION_TYPE_DEVICE ? where->id : ON_HOST);
}

void memory_released(const cuMemRelease_params *call)
{
    free(take(&handles, call->handle));
}

void memory_mapped(const cuMemMap_params *call)
{
    int device = find(&handles, call->handle, IMPORTED);

    put(&mappings, call->ptr, call->size, device);
    put(&places, call->ptr, call->size, PLACE_DEVICE);
    if (device == ON_HOST)
        memory_given_to_kernels(call->ptr);
    else if (device != IMPORTED)
        adapter_memory_alloc((uint32_t)device, call->ptr, call->size, TELEM_UNKNOWN);
}

/* One call may undo several mappings that lie side by side. */
void memory_unmapped(const cuMemUnmap_params *call)
{
    uint64_t address = call->ptr;

    while (address < call->ptr + call->size) {
        struct block *mapping = take(&mappings, address);

        if (!mapping)
            break;
        memory_freed(address);
        if (mapping->value >= 0)
            adapter_memory_free((uint32_t)mapping->value, mapping->range.first, TELEM_UNKNOWN);
        address = mapping->range.last + 1;
        free(mapping);
    }
}
