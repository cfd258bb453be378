#include "opencl/usm.h"

#include "opencl/command.h"
#include "opencl/memory.h"

enum { EITHER_WAY = HIDES_UPLOADS | HIDES_DOWNLOADS };

static word allocate(word_function *driver, const word *arguments, size_t size,
                     enum residence residence, unsigned hides)
{
    word pointer = words_pass(driver, arguments);

    memory_allocated((cl_context)arguments[0], (void *)pointer, size, residence, hides);
    return pointer;
}

/* (context, device, properties, size, ...), as the next. */
word usm_allocate_on_device(word_function *driver, word *arguments)
{
    return allocate(driver, arguments, arguments[3], ON_DEVICE, 0);
}

word usm_allocate_shared(word_function *driver, word *arguments)
{
    return allocate(driver, arguments, arguments[3], ON_DEVICE, EITHER_WAY);
}

/* (context, properties, size, ...). A kernel may reach it through a pointer in other memory. */
word usm_allocate_on_host(word_function *driver, word *arguments)
{
    return allocate(driver, arguments, arguments[2], ON_HOST, EITHER_WAY);
}

/* (context, pointer) */
word usm_free(word_function *driver, word *arguments)
{
    /* First: once it is free, another thread may be given the same address. */
    memory_freed((void *)arguments[1]);
    return words_pass(driver, arguments);
}

/* (kernel, index, pointer) */
word usm_set_argument(word_function *driver, word *arguments)
{
    word status = words_pass(driver, arguments);

    if ((cl_int)status == CL_SUCCESS)
        memory_given_to_kernel((void *)arguments[2]);
    return status;
}

/* Each command begins with its queue, and ends with a size, a wait list and an event. */
static word enqueue(word_function *driver, word *arguments, size_t size_at, cl_bool blocking,
                    enum transfer transfer)
{
    word *event = &arguments[size_at + 3];
    struct command command;

    command_begin(&command, (cl_command_queue)arguments[0], blocking,
                  (cl_uint)arguments[size_at + 1], (cl_event *)arguments[size_at + 2],
                  (cl_event *)*event);
    *event = (word)command.event;

    word status = words_pass(driver, arguments);

    if (command_accepted(&command, (cl_int)status))
        command_moved(&command, transfer, arguments[size_at]);
    return status;
}

/* (queue, blocking, target, source, size, ...) */
word usm_copy(word_function *driver, word *arguments)
{
    enum transfer transfer = memory_direction((void *)arguments[2], (void *)arguments[3]);

    return enqueue(driver, arguments, 4, (cl_bool)arguments[1], transfer);
}

/* (queue, target, pattern, its size, size, ...) */
word usm_fill(word_function *driver, word *arguments)
{
    return enqueue(driver, arguments, 4, CL_FALSE, TRANSFER_FILL);
}

/* (queue, target, value, size, ...) */
word usm_set_bytes(word_function *driver, word *arguments)
{
    return enqueue(driver, arguments, 3, CL_FALSE, TRANSFER_FILL);
}
