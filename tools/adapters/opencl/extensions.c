/*
 * A program calls an extension through a pointer that it has asked the driver for, past all layers.
 * So it is handed a relay instead. Each relay stands for one function of one driver.
 */
#include <fnmatch.h>

#include "common/adapter.h"
#include "common/process.h"
#include "opencl/memory.h"
#include "opencl/usm.h"

enum { RELAYS = 64 };

/* Written once, under process_lock(), before the program has the relay. */
static struct target {
    word_function *driver;
    word_hook *hook;
} targets[RELAYS];

static word relay(size_t number, word *arguments)
{
    return targets[number].hook(targets[number].driver, arguments);
}

/* clang-format off */
#define EIGHT(X, high) \
    X(high##0) X(high##1) X(high##2) X(high##3) X(high##4) X(high##5) X(high##6) X(high##7)
#define EACH_OCTAL(X) \
    EIGHT(X, 00) EIGHT(X, 01) EIGHT(X, 02) EIGHT(X, 03) \
    EIGHT(X, 04) EIGHT(X, 05) EIGHT(X, 06) EIGHT(X, 07)
#define DEFINE_RELAY(number) \
    static word relay_##number(WORD_PARAMETERS) { return relay(number, (word[]){WORD_ARGUMENTS}); }
#define LIST_RELAY(number) relay_##number,
EACH_OCTAL(DEFINE_RELAY)
static word_function *const relays[RELAYS] = {EACH_OCTAL(LIST_RELAY)};
/* clang-format on */

/* All that can be said of a command buffer, or of a command that is not known, is that one ran. */
static word unseen_command(word_function *driver, word *arguments)
{
    word status = words_pass(driver, arguments);

    if ((cl_int)status == CL_SUCCESS)
        adapter_count_errors("unseen_work", 1);
    return status;
}

/* It takes memory, and may upload its contents. */
static word unseen_object(word_function *driver, word *arguments)
{
    word object = words_pass(driver, arguments);

    if (object)
        adapter_count_errors("unseen_work", 1);
    return object;
}

static word shared_object(word_function *driver, word *arguments)
{
    word object = words_pass(driver, arguments);

    if (object)
        memory_shared_for_good();
    return object;
}

/* NULL for a call that does no work, and moves no bytes that the program could use. */
static word_hook *hook_for(const char *name)
{
    static const struct {
        const char *pattern;
        word_hook *hook;
    } hooks[] = {
        {"clDeviceMemAllocINTEL", usm_allocate_on_device},
        {"clSharedMemAllocINTEL", usm_allocate_shared},
        {"clHostMemAllocINTEL", usm_allocate_on_host},
        {"clMem*FreeINTEL", usm_free},
        {"clSetKernelArgMemPointerINTEL", usm_set_argument},
        {"clEnqueueMemcpyINTEL", usm_copy},
        {"clEnqueueMemFillINTEL", usm_fill},
        {"clEnqueueMemsetINTEL", usm_set_bytes},
        {"clEnqueueMemAdviseINTEL", NULL},
        {"clEnqueueMigrate*", NULL},
        {"clEnqueueAcquire*", NULL},
        {"clEnqueueRelease*", NULL},
        {"clEnqueue*Semaphores*", NULL},
        {"clEnqueue*", unseen_command},
        {"clCreateBuffer*", unseen_object},
        {"clCreateImageWith*", unseen_object},
        {"clSVMAllocARM", shared_object},
        {"clImportMemoryARM", shared_object},
    };

    for (size_t index = 0; index < sizeof(hooks) / sizeof(*hooks); index++)
        if (fnmatch(hooks[index].pattern, name, 0) == 0)
            return hooks[index].hook;
    return NULL;
}

/* Needs process_lock(). NULL if all are taken. */
static word_function *relay_to(struct target wanted)
{
    for (size_t number = 0; number < RELAYS; number++) {
        struct target *target = &targets[number];

        if (!target->driver)
            *target = wanted;
        if (target->driver == wanted.driver && target->hook == wanted.hook)
            return relays[number];
    }
    return NULL;
}

static void *watched(void *function, const char *name)
{
    word_hook *hook = function ? hook_for(name) : NULL;

    if (!hook)
        return function;
    process_lock();

    word_function *found = relay_to((struct target){(word_function *)function, hook});

    process_unlock();
    if (found)
        return (void *)found;
    telem_gauge_set(adapter_incomplete("unseen_work"), 1);
    return function;
}

static void *get_for_platform(cl_platform_id platform, const char *name)
{
    return watched(next.clGetExtensionFunctionAddressForPlatform(platform, name), name);
}

static void *get_for_any(const char *name)
{
    return watched(next.clGetExtensionFunctionAddress(name), name);
}

void extensions_hook(cl_icd_dispatch *dispatch)
{
    dispatch->clGetExtensionFunctionAddressForPlatform = get_for_platform;
    dispatch->clGetExtensionFunctionAddress = get_for_any;
}
