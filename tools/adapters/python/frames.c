#include "python/frames.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>

#include "python/codes.h"
#include "python/layout.h"

enum { READER_BITS = 6, CACHE_LINE = 64 };

/* From 3.14 on, a frame keeps flags in the low bits of its reference to the code. */
#define REFERENCE_FLAGS ((uintptr_t)3)

static atomic_bool is_started;
/* It is the one that ends Python, so its own frames cannot be freed under it. */
static pthread_t main_thread;
/* Other threads that are reading their frames, spread out so that few share a cache line. */
static struct {
    _Alignas(CACHE_LINE) atomic_uint count;
} readers[1 << READER_BITS];

static void restart_in_fork(void)
{
    main_thread = pthread_self();
    for (size_t i = 0; i < 1 << READER_BITS; i++)
        readers[i].count = 0;
}

void frames_start(uint32_t version)
{
    if (is_started || !layout_choose(version))
        return;
    codes_watch();
    main_thread = pthread_self();
    is_started = pthread_atfork(NULL, NULL, restart_in_fork) == 0;
}

void frames_stop(void)
{
    is_started = false;
    for (size_t i = 0; i < 1 << READER_BITS; i++) {
        while (readers[i].count)
            sched_yield();
    }
}

/* Python replaces the list of copies when it grows, and frees the old one a little later. */
static const char *copy_of_instructions(const char *code, size_t number)
{
    const char *const *place = (const char *const *)(code + layout.code_copies);

    for (;;) {
        /* Acquire, both: the list must be whole, and be checked only after the copy is loaded. */
        const char *const *list = (const char *const *)__atomic_load_n(place, __ATOMIC_ACQUIRE);
        const char *copy = __atomic_load_n(&list[1 + number], __ATOMIC_ACQUIRE);

        if ((const char *)list == __atomic_load_n(place, __ATOMIC_RELAXED))
            return copy;
    }
}

/* Negative if the frame has not begun to run. */
static ssize_t instruction_of(const char *frame, const char *code)
{
    if (layout.minor_version == 9)
        return int_at(frame, layout.frame_instruction) >> 1;
    if (layout.minor_version == 10)
        return int_at(frame, layout.frame_instruction);

    int copy = layout.frame_copy ? int_at(frame, layout.frame_copy) : 0;
    const char *first =
        copy ? copy_of_instructions(code, (size_t)copy) : code + layout.code_instructions;

    return (pointer_at(frame, layout.frame_instruction) - first) / 2;
}

static __attribute__((cold, noinline)) uint16_t resolve(const char *code, ssize_t index)
{
    int saved_errno = errno;
    uint16_t site = codes_resolve(code, index);

    errno = saved_errno;
    return site;
}

static inline const char *code_of(const char *frame, size_t offset)
{
    return (const char *)((uintptr_t)pointer_at(frame, offset) & ~REFERENCE_FLAGS);
}

/* Most frames are a library's, so this loop is most of the cost of a site. */
static inline const char *skip_libraries(const char *frame)
{
    size_t code = layout.frame_code;
    size_t previous = layout.frame_previous;

    while (frame && codes_is_plainly_librarys(code_of(frame, code)))
        frame = pointer_at(frame, previous);
    return frame;
}

static inline uint16_t site_of(const char *frame)
{
    const char *code = code_of(frame, layout.frame_code);

    if (!code)
        return SITE_FURTHER_OUT;

    _Atomic uint16_t *sites = codes_sites(code);

    if (sites == codes_of_library || pointer_at(code, layout.object_type) != PyCode_Type)
        return SITE_FURTHER_OUT;

    ssize_t index = instruction_of(frame, code);

    if (index < 0 || index >= codes_length(code))
        return SITE_FURTHER_OUT;

    uint16_t site = sites ? sites[index] : 0;

    return site ? site : resolve(code, index);
}

static uint32_t walk(void)
{
    const void *thread = PyGILState_GetThisThreadState();
    const char *frame = thread ? pointer_at(thread, layout.thread_frame) : NULL;

    if (frame && (layout.minor_version == 11 || layout.minor_version == 12))
        frame = pointer_at(frame, layout.cframe_frame);
    frame = skip_libraries(frame);
    while (frame) {
        uint16_t site = site_of(frame);

        if (site != SITE_FURTHER_OUT)
            return site == SITE_UNNUMBERED ? 0 : site;
        frame = skip_libraries(pointer_at(frame, layout.frame_previous));
    }
    return 0;
}

static uint32_t walk_counted(pthread_t thread)
{
    atomic_uint *count = &readers[(uintptr_t)thread * HASH_MULTIPLIER >> (64 - READER_BITS)].count;
    uint32_t site = 0;

    /* In this order: frames_stop() either sees this thread, or is seen by it. */
    ++*count;
    if (is_started)
        site = walk();
    --*count;
    return site;
}

uint32_t frames_site(void)
{
    pthread_t thread = pthread_self();

    if (!is_started)
        return 0;
    return pthread_equal(thread, main_thread) ? walk() : walk_counted(thread);
}
