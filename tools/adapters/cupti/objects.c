#include "cupti/objects.h"

#include <fnmatch.h>
#include <link.h>
#include <string.h>
#include <unwind.h>

#include "common/process.h"
#include "cupti/library.h"

/* Enough for the frames of the adapter, CUPTI, the driver and the runtime, and their caller's. */
enum { MOST_FRAMES = 32 };

struct frames {
    size_t count;
    uintptr_t addresses[MOST_FRAMES];
};

/* Under the lock, or a fork could leave its child with the dynamic linker's list locked. */
static bool any_object(int (*matches)(struct dl_phdr_info *, size_t, void *), void *context)
{
    process_lock();

    bool found = dl_iterate_phdr(matches, context);

    process_unlock();
    return found;
}

static bool is_named(const struct dl_phdr_info *object, const char *pattern)
{
    return fnmatch(pattern, basename(object->dlpi_name), 0) == 0;
}

static bool holds(const struct dl_phdr_info *object, uintptr_t address)
{
    for (size_t index = 0; index < object->dlpi_phnum; index++) {
        const Elf64_Phdr *part = &object->dlpi_phdr[index];
        uintptr_t start = object->dlpi_addr + part->p_vaddr;

        if (part->p_type == PT_LOAD && address >= start && address < start + part->p_memsz)
            return true;
    }
    return false;
}

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *frame, void *context)
{
    struct frames *frames = context;

    frames->addresses[frames->count++] = _Unwind_GetIP(frame);
    return frames->count < MOST_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static int is_calling_vendor(struct dl_phdr_info *object, size_t size, void *context)
{
    const struct frames *frames = context;
    bool is_vendors = is_named(object, "libcudnn*") || is_named(object, "libcublas*") ||
                      is_named(object, "libnccl*") || is_named(object, "libnvshmem*");

    (void)size;
    for (size_t index = 0; is_vendors && index < frames->count; index++)
        if (holds(object, frames->addresses[index]))
            return true;
    return false;
}

bool objects_caller_is_vendors(void)
{
    struct frames frames = {0};

    /* Not backtrace() or dladdr(), which wait for a dlopen() whose library may be calling CUDA. */
    _Unwind_Backtrace(add_frame, &frames);
    return any_object(is_calling_vendor, &frames);
}

static int is_second_cupti(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size, (void)context;
    return is_named(object, "libcupti[.-]*") && !holds(object, (uintptr_t)cupti.GetVersion);
}

bool objects_have_second_cupti(void)
{
    return any_object(is_second_cupti, NULL);
}
