/*
 * Does what its arguments say, in order. A step that fails ends it with status 1.
 *
 *     unit                 one span "step", and units += 1
 *     open                 begins a span "step", and never ends it
 *     rank N               sets its rank
 *     names N              registers N counters with long names, and adds 1 to each
 *     storages N           records N allocations of a byte
 *     in-turn N, at-once N N forks do a unit each
 *     staying N            N forks do a unit each, and stay
 *     pool N WIDTH MS      N forks, WIDTH at a time, do a unit each and exit in order MS later
 *     in-lockstep N        N forks fill a ring, and all claim its last pages at the same moment
 *     threads N            N threads record many spans each, and stay
 *     fork                 a child does the steps up to `end`, then the parent goes on
 *     wait                 prints a line, and waits for one
 *     status               prints telem_status()
 *     init-for-group       prints what telem_init() returns for group_readable
 *     second-copy PATH     loads that library, and adds 100 to its counter "second"
 *     fill PATH BYTES      writes to shared memory of its own
 *     malloc BYTES, mlockall, clearenv, setuid UID, chroot PATH, no-descriptors, deny WHAT
 *     putenv SETTING, exec PROGRAM...
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <telemetry/records.h>
#include <telemetry/telemetry.h>

#include "sandbox.h"

enum { SPANS_A_THREAD = 12000, SMALL_STACK = 256 << 10, LARGE_CLAIM = 64 << 10 };

static bool unit(void)
{
    TELEM_SPAN("step");
    telem_counter_add(telem_counter_register("units", NULL), 1);
    return true;
}

static bool add_names(long count)
{
    static long added;
    char name[256];

    while (count--) {
        snprintf(name, sizeof name, "name_%0200ld", added++);
        telem_counter_add(telem_counter_register(name, NULL), 1);
    }
    return true;
}

static bool add_storages(long count)
{
    static long added;
    telem_memory memory = TELEM_MEMORY_INIT;
    char id[24];

    memory.storage_id = id;
    memory.device = "gpu";
    memory.bytes = 1;
    while (count--) {
        snprintf(id, sizeof id, "%ld", added++);
        telem_memory_alloc(&memory);
    }
    return true;
}

static bool reap(void)
{
    int status;

    return wait(&status) > 0 && status == 0;
}

static bool in_turn(long count)
{
    while (count--) {
        if (fork() == 0)
            _exit(!unit());
        if (!reap())
            return false;
    }
    return true;
}

static bool at_once(long count)
{
    int recorded[2], all_recorded[2];
    char byte;

    if (pipe(recorded) || pipe(all_recorded))
        return false;
    for (long i = 0; i < count; i++) {
        if (fork() == 0)
            _exit(!unit() || close(recorded[1]) || close(all_recorded[1]) ||
                  read(all_recorded[0], &byte, 1));
    }

    bool fine = !close(recorded[1]) && !read(recorded[0], &byte, 1) && !close(all_recorded[1]);

    while (fine && count--)
        fine = reap();
    return fine;
}

static bool staying(long count)
{
    int recorded[2];
    char byte;

    if (pipe(recorded))
        return false;
    while (count--) {
        if (fork() == 0) {
            unit();
            close(recorded[1]);
            pause();
        }
    }
    return !close(recorded[1]) && !read(recorded[0], &byte, 1);
}

static bool pool(long count, long width, long life_ms)
{
    for (long i = 0; i < count + width; i++) {
        if (i >= width && !reap())
            return false;
        if (i < count && fork() == 0) {
            unit();
            usleep((useconds_t)life_ms * 1000);
            exit(0);
        }
    }
    return true;
}

static pthread_barrier_t *meeting;

/* The library's calls come here too: it has seen that there is room, and is about to take it. */
int madvise(void *start, size_t bytes, int advice) /* NOLINT(*-parameter-name) */
{
    if (meeting && advice == POPULATE_WRITE && bytes >= LARGE_CLAIM) {
        pthread_barrier_wait(meeting);
        meeting = NULL;
    }
    return (int)syscall(SYS_madvise, start, bytes, advice);
}

static bool in_lockstep(long count)
{
    pthread_barrier_t *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pthread_barrierattr_t between_processes;
    bool fine = true;

    pthread_barrierattr_init(&between_processes);
    pthread_barrierattr_setpshared(&between_processes, PTHREAD_PROCESS_SHARED);
    pthread_barrier_init(shared, &between_processes, (unsigned)count);
    for (long i = 0; i < count; i++) {
        if (fork() != 0)
            continue;
        meeting = shared;
        for (int k = 0; k < SPANS_A_THREAD; k++)
            unit();
        _exit(meeting != NULL);
    }
    while (fine && count--)
        fine = reap();
    return fine;
}

static pthread_barrier_t all_done;

static void *record_and_stay(void *unused)
{
    for (int i = 0; i < SPANS_A_THREAD; i++)
        unit();
    pthread_barrier_wait(&all_done);
    pause();
    return unused;
}

static bool start_threads(long count)
{
    pthread_attr_t small;
    pthread_t thread;

    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, SMALL_STACK);
    pthread_barrier_init(&all_done, NULL, (unsigned)count + 1);
    while (count--) {
        if (pthread_create(&thread, &small, record_and_stay, NULL))
            return false;
    }
    pthread_barrier_wait(&all_done);
    return true;
}

static bool fill(const char *path, long bytes)
{
    int fd = open(path, O_RDWR | O_CREAT, 0600);
    void *memory = mmap(NULL, (size_t)bytes, PROT_WRITE, MAP_SHARED, fd, 0);

    return memory != MAP_FAILED && ftruncate(fd, bytes) == 0 && memset(memory, 1, (size_t)bytes);
}

static bool allocate(long bytes)
{
    void *volatile memory = malloc((size_t)bytes);
    bool allocated = memory != NULL;

    free(memory);
    return allocated;
}

static bool use_second_copy(const char *path)
{
    void *library = dlopen(path, RTLD_NOW);
    telem_counter (*register_counter)(const char *, const telem_metric_options *);
    void (*add)(telem_counter, uint64_t);

    if (!library)
        return false;
    *(void **)&register_counter = dlsym(library, "telem_counter_register");
    *(void **)&add = dlsym(library, "telem_counter_add");
    for (int i = 0; i < 4; i++)
        add(register_counter(i ? "second" : "other", NULL), i ? 0 : 1);
    add(register_counter("second", NULL), 100);
    return true;
}

static bool leave_open(void)
{
    static telem_span span;

    span = telem_span_begin(telem_timer_register("step", NULL));
    return span.id != 0;
}

static bool say(int number)
{
    return printf("%d\n", number) > 0 && fflush(stdout) == 0;
}

static bool init_for_group(void)
{
    telem_options options = TELEM_OPTIONS_INIT;

    options.group_readable = true;
    return say(telem_init(NULL, &options));
}

static char **words;

static bool next_is(const char *word)
{
    return strcmp(*words, word) == 0 && words++;
}

static long number(void)
{
    return strtol(*words++, NULL, 10);
}

static bool fork_until_end(void)
{
    if (fork() == 0)
        return true;
    for (int depth = 1; depth; words++)
        depth += (strcmp(*words, "fork") == 0) - (strcmp(*words, "end") == 0);
    return reap();
}

static bool step(void)
{
    if (next_is("end"))
        _exit(0);
    if (next_is("fill")) {
        const char *path = *words++;

        return fill(path, number());
    }
    if (next_is("pool")) {
        long count = number();
        long width = number();

        return pool(count, width, number());
    }
    if (next_is("open"))
        return leave_open();
    if (next_is("rank"))
        return telem_set_rank((uint64_t)number(), 0) == 0;
    if (next_is("staying"))
        return staying(number());
    return next_is("unit")             ? unit()
           : next_is("names")          ? add_names(number())
           : next_is("storages")       ? add_storages(number())
           : next_is("in-turn")        ? in_turn(number())
           : next_is("at-once")        ? at_once(number())
           : next_is("in-lockstep")    ? in_lockstep(number())
           : next_is("threads")        ? start_threads(number())
           : next_is("fork")           ? fork_until_end()
           : next_is("wait")           ? say(getpid()) && getchar() != EOF
           : next_is("status")         ? say(telem_status())
           : next_is("init-for-group") ? init_for_group()
           : next_is("second-copy")    ? use_second_copy(*words++)
           : next_is("malloc")         ? allocate(number())
           : next_is("mlockall")       ? mlockall(MCL_CURRENT | MCL_FUTURE) == 0
           : next_is("clearenv")       ? clearenv() == 0
           : next_is("putenv")         ? putenv(*words++) == 0
           : next_is("setuid")         ? setuid((uid_t)number()) == 0
           : next_is("chroot")         ? chroot(*words++) == 0
           : next_is("no-descriptors") ? setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 0}) == 0
           : next_is("deny")           ? sandbox_deny(*words++)
                                       : next_is("exec") && execv(*words, words) == 0;
}

int main(int argc, char **argv)
{
    for (words = argv + 1; words < argv + argc;) {
        const char *word = *words;

        if (!step()) {
            perror(word);
            return 1;
        }
    }
    return 0;
}
