/*
 * races one|two WAVES: waves of threads record while two resetters and a watcher read, in one
 * process or in two. All windows must add up to exactly what was recorded.
 */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <telemetry/telemetry.h>

#include "workload.h"

enum { WRITERS = 3, RESETTERS = 2, READERS = RESETTERS + 1, STEPS = 400, NAMES = 200 };

/* Accessed relaxed, so that ThreadSanitizer finds no order but the library's own. */
struct progress {
    atomic_ulong writers;
    atomic_ulong readings[READERS];
    atomic_bool over;
};

#define PEEK(place) atomic_load_explicit(place, memory_order_relaxed)
#define BUMP(place) atomic_fetch_add_explicit(place, 1, memory_order_relaxed)

struct reader_thread {
    pthread_t id;
    int index;
    telem_reader *reader;
    struct tally windows;
};

static struct progress *progress;
static pthread_barrier_t in_session;

/* Leaves `mine` for another thread to end, and ends the span that was left before. */
static void pass_on(telem_span mine)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static telem_span left;

    pthread_mutex_lock(&lock);
    telem_span taken = left;
    left = mine;
    pthread_mutex_unlock(&lock);

    if (!taken.id)
        return;

    telem_entry entry = telem_context_enter(telem_span_context(&taken));

    REQUIRE(telem_span_current() == taken.id);
    telem_context_leave(entry);
    REQUIRE(telem_span_end(&taken));
}

static void *write_steps(void *unused)
{
    uint64_t first = BUMP(&progress->writers) * STEPS;
    char name[32];

    /* A new session voids the spans that are open, so it races with first uses only. */
    telem_mark_instant("a");
    pthread_barrier_wait(&in_session);
    for (uint64_t number = first; number < first + STEPS; number++) {
        workload_step(number);
        if (number % 8)
            continue;
        snprintf(name, sizeof(name), "name %u", (unsigned)(number / 8 % NAMES));
        telem_counter_add(telem_counter_register(name, NULL), 1);
        telem_thread_name(0, name);
    }
    /* Last, since its lock orders the threads. */
    for (int i = 0; i < STEPS; i++)
        pass_on(telem_span_begin_as(telem_timer_register("passed", NULL), TELEM_SPAN_DETACHED));
    return unused;
}

/* No wave starts before every reader has read again, however the threads are scheduled. */
static void produce(unsigned long waves)
{
    pthread_barrier_init(&in_session, NULL, WRITERS + 1);
    for (unsigned long wave = 0; wave < waves; wave++) {
        pthread_t writers[WRITERS];

        alarm(HANG_SECONDS);
        for (int i = 0; i < WRITERS; i++)
            REQUIRE(pthread_create(&writers[i], NULL, write_steps, NULL) == 0);
        REQUIRE(telem_session_begin("wave") == 0);
        pthread_barrier_wait(&in_session);
        for (int i = 0; i < READERS; i++) {
            for (unsigned long seen = PEEK(&progress->readings[i]);
                 PEEK(&progress->readings[i]) == seen;)
                usleep(100);
        }
        for (int i = 0; i < WRITERS; i++)
            pthread_join(writers[i], NULL);
        pass_on((telem_span){0});
    }
}

static void reset(struct reader_thread *self)
{
    telem_snapshot *window;

    while (!(window = telem_snapshot_take(self->reader, TELEM_DEFAULT_WINDOW, TELEM_TAKE_FOR_RESET,
                                          &stress_error)))
        REQUIRE(stress_error.code == -ETIMEDOUT);
    tally_add(&self->windows, workload_tally(window));
    REQUIRE(telem_snapshot_commit(window, &stress_error) == 0);
    telem_snapshot_free(window);
}

static void watch(struct reader_thread *self, telem_cursor *cursor)
{
    telem_snapshot *window =
        telem_snapshot_take(self->reader, TELEM_DEFAULT_WINDOW, 0, &stress_error);
    int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);

    workload_tally(window);
    telem_snapshot_free(window);
    workload_follow(cursor);
    REQUIRE(telem_reader_save(self->reader, nowhere, &stress_error) == 0);
    close(nowhere);
}

static pid_t producer;

static void *read_on(void *context)
{
    struct reader_thread *self = context;

    self->reader = stress_attach(producer);

    telem_cursor *cursor = telem_cursor_open(self->reader, &stress_error);

    for (; !PEEK(&progress->over); usleep(100)) {
        if (self->index < RESETTERS)
            reset(self);
        else
            watch(self, cursor);
        BUMP(&progress->readings[self->index]);
    }
    telem_cursor_close(cursor);
    return NULL;
}

int main(int argc, char **argv)
{
    REQUIRE(argc == 3);

    unsigned long waves = strtoul(argv[2], NULL, 10);
    struct reader_thread readers[READERS] = {0};
    struct tally sum = {0};
    int status = 0;

    setenv("TELEM_KEEP", "always", 1);
    progress = stress_share(sizeof(*progress));
    producer = strcmp(argv[1], "two") == 0 ? stress_fork() : getpid();
    if (!producer) {
        produce(waves);
        return 0;
    }
    for (int i = 0; i < READERS; i++) {
        readers[i].index = i;
        REQUIRE(pthread_create(&readers[i].id, NULL, read_on, &readers[i]) == 0);
    }
    if (producer == getpid())
        produce(waves);
    else
        REQUIRE(waitpid(producer, &status, 0) == producer && status == 0);
    progress->over = true;
    for (int i = 0; i < READERS; i++)
        pthread_join(readers[i].id, NULL);
    reset(&readers[0]);
    for (int i = 0; i < READERS; i++) {
        tally_add(&sum, readers[i].windows);
        telem_reader_close(readers[i].reader);
    }
    tally_require(sum, waves * WRITERS * STEPS, waves * WRITERS * STEPS);
    printf("%lu steps, %lu resets\n", waves * WRITERS * STEPS,
           progress->readings[0] + progress->readings[1]);
    return 0;
}
