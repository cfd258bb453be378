/* Memory that both the host and kernels can touch. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "cupti_scenes.h"

static char block[64];
static void *pointer = block;

/* A name, the window in which the memory is there, and one well after it has been freed. */
static void print_open(const char *name)
{
    driver_synchronize();
    puts(name);
    print_window();
}

static void print_closed(void)
{
    driver_synchronize();
    print_window();
    print_window();
}

static void free_block(const char *name)
{
    print_open(name);
    CALL(cuMemFreeHost, block);
    print_closed();
}

static void allocate_mapped(void)
{
    CALL(cuMemHostAlloc, &pointer, sizeof(block), CU_MEMHOSTALLOC_DEVICEMAP);
    CALL(cuMemHostGetDevicePointer_v2, .p = block);
}

static void try_pinned(void)
{
    CALL(cuMemHostAlloc, &pointer, sizeof(block), CU_MEMHOSTALLOC_PORTABLE);
    free_block("pinned");
    CALL(cuMemHostRegister_v2, block, sizeof(block), 0);
    free_block("registered");
    CALL(cuMemHostAlloc, &pointer, sizeof(block), CU_MEMHOSTALLOC_DEVICEMAP);
    free_block("allocated as mapped");
    CALL(cuMemHostRegister_v2, block, sizeof(block), CU_MEMHOSTREGISTER_DEVICEMAP);
    free_block("registered as mapped");
    CALL(cuMemHostAlloc, &pointer, sizeof(block), 0);
    CALL(cuMemHostGetDevicePointer_v2, .p = block + 8);
    CALL(cuMemHostGetDevicePointer_v2, .p = block);
    free_block("pinned, with a pointer for kernels");
}

static void try_library(const char *variable)
{
    void *library = dlopen(getenv(variable), RTLD_NOW);

    REQUIRE(library);
    ((void (*)(void (*)(void)))dlsym(library, "call_back"))(allocate_mapped);
    free_block(variable);
}

static void try_recorded(const char *name, CUpti_ActivityMemoryKind kind)
{
    memory_record record = {.kind = CUPTI_ACTIVITY_KIND_MEMORY2,
                            .memoryOperationType = CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION,
                            .memoryKind = kind,
                            .address = 0x1000,
                            .bytes = 4};

    if (kind != CUPTI_ACTIVITY_MEMORY_KIND_MANAGED_STATIC)
        record.memoryPoolConfig.memoryPoolType = CUPTI_ACTIVITY_MEMORY_POOL_TYPE_LOCAL;
    stand_in_emit(&record, sizeof(record));
    print_open(name);
    record.memoryOperationType = CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE;
    stand_in_emit(&record, sizeof(record));
    print_closed();
}

static void try_virtual(const char *name, CUmemLocationType location)
{
    CUmemGenericAllocationHandle handle = 1;
    CUmemAllocationProp where = {.location.type = location};

    CALL(cuMemCreate, .handle = &handle, .size = 0x1000, .prop = &where);
    CALL(cuMemMap, .ptr = 0x7000, .size = 0x1000, .handle = handle);
    print_open(name);
    CALL(cuMemUnmap, .ptr = 0x7000, .size = 0x1000);
    print_closed();
}

void play_shared(void)
{
    CUdeviceptr managed = 0x9000;

    driver_init();
    CALL(cuMemAllocManaged, &managed, 4, CU_MEM_ATTACH_GLOBAL);
    print_open("managed");
    CALL(cuMemFree_v2, managed);
    print_closed();
    try_pinned();
    try_library("CUDNN");
    try_library("OWN_LIBRARY");
    try_recorded("a managed variable", CUPTI_ACTIVITY_MEMORY_KIND_MANAGED_STATIC);
    try_recorded("from a managed pool", CUPTI_ACTIVITY_MEMORY_KIND_MANAGED);
    try_recorded("from a device's pool", CUPTI_ACTIVITY_MEMORY_KIND_DEVICE);
    try_virtual("created on the host", CU_MEM_LOCATION_TYPE_HOST_NUMA);
    try_virtual("created on a device", CU_MEM_LOCATION_TYPE_DEVICE);
}
