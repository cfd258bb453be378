#include "vulkan/device.h"

#include <unistd.h>

#include "common/process.h"

static LIST_HEAD(, device) devices;

void devices_add(struct device *device)
{
    process_lock();
    LIST_INSERT_HEAD(&devices, device, link);
    process_unlock();
}

void devices_remove(struct device *device)
{
    process_lock();
    LIST_REMOVE(device, link);
    process_unlock();
}

struct device *device_of(const void *dispatchable)
{
    struct device *device;

    process_lock();
    device = LIST_FIRST(&devices);
    while (device->key != dispatch_key_of(dispatchable))
        device = LIST_NEXT(device, link);
    process_unlock();
    return device;
}

void devices_visit(void (*visit)(struct device *))
{
    process_lock();
    for (struct device *device = LIST_FIRST(&devices); device; device = LIST_NEXT(device, link))
        if (device->pid == getpid())
            visit(device);
    process_unlock();
}

const void *chain_find(const void *chain, VkStructureType type)
{
    const VkBaseInStructure *item = chain;

    while (item && item->sType != type)
        item = item->pNext;
    return item;
}
