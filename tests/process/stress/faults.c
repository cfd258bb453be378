/*
 * faults [NTH [onwards]]: makes every kind of first use, between two calls of sched_yield() that
 * mark them for strace, and prints what came of it as JSON. The NTH allocation among them fails,
 * and perhaps all after it.
 */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

#include <telemetry/accel.h>
#include <telemetry/records.h>

enum { REPEATS = 3, NAMES_FOR_THE_LARGE_TABLE = 300, KEYS_THAT_COST_NOTHING = 32 };

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size);
void __libc_free(void *memory);

static bool counting, onwards;
static long allocations, failing;

static bool must_fail(void *caller)
{
    Dl_info library;

    if (!counting || ++allocations < failing || !failing || (allocations > failing && !onwards))
        return false;
    if (allocations == failing && dladdr(caller, &library))
        fprintf(stderr, "refused an allocation of %s\n", library.dli_fname);
    errno = ENOMEM;
    return true;
}

void *malloc(size_t size)
{
    return must_fail(__builtin_return_address(0)) ? NULL : __libc_malloc(size);
}

void *calloc(size_t nmemb, size_t size)
{
    return must_fail(__builtin_return_address(0)) ? NULL : __libc_calloc(nmemb, size);
}

void *realloc(void *ptr, size_t size)
{
    return must_fail(__builtin_return_address(0)) ? NULL : __libc_realloc(ptr, size);
}

void free(void *ptr)
{
    __libc_free(ptr);
}

static void use_the_rest(void)
{
    telem_accel accel = TELEM_ACCEL_INIT;
    telem_memory memory = TELEM_MEMORY_INIT;
    telem_span mark = telem_mark_begin("mark", 0);
    char name[32];

    memory.storage_id = memory.device = "storage";
    memory.bytes = 1;
    telem_memory_alloc(&memory);
    telem_memory_free(&memory);
    telem_accel_register(&accel, NULL, 0);
    telem_accel_submit(&accel, &(telem_range){0, 1}, 1);
    telem_accel_bind_group(&accel, "layout", 1, 1);
    telem_custom_record("custom", NULL, 0, TELEM_OBSERVED);
    telem_thread_name(0, "thread");
    telem_span_end(&mark);
    telem_session_begin("session");
    for (int i = 0; i < NAMES_FOR_THE_LARGE_TABLE; i++) {
        snprintf(name, sizeof(name), "name %d", i);
        telem_gauge_set(telem_gauge_register(name, NULL), i);
    }
}

int main(int argc, char **argv)
{
    failing = argc > 1 ? atol(argv[1]) : 0;
    onwards = argc > 2;
    /* glibc allocates for a thread's later keys, such as the library's will then be. */
    for (int i = 0; i < KEYS_THAT_COST_NOTHING; i++)
        pthread_key_create(&(pthread_key_t){0}, NULL);
    counting = true;
    sched_yield();
    errno = EDOM;

    telem_counter counter = telem_counter_register("counter", NULL);
    telem_timer timer = telem_timer_register("timer", NULL);
    telem_kernel kernel = telem_kernel_register("kernel", NULL, NULL, NULL);

    for (int i = 0; i < REPEATS; i++) {
        telem_counter_add(counter, 1);
        telem_timer_record(timer, 1);
        telem_kernel_launch(kernel, NULL, 0, 1);
    }
    use_the_rest();

    int status = telem_status();
    bool errno_kept = errno == EDOM;

    sched_yield();
    counting = false;
    printf("{\"status\": %d, \"errno_kept\": %d, \"allocations\": %ld, \"counter\": %d, "
           "\"timer\": %d, \"kernel\": %d}\n",
           status, errno_kept, allocations, counter.id ? REPEATS : 0, timer.id ? REPEATS : 0,
           kernel.id ? REPEATS : 0);
    return 0;
}
