/*
 * Records what its stdin says, and answers each line with "ok". A line is tab-separated fields, in
 * which %XX stands for a byte: VERB NAME VALUE TIMES DETAIL HELP, then labels' keys and values.
 * DETAIL is a unit, a kernel's precision, or how many timers a forked worker has.
 */
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <telemetry/telemetry.h>

enum { VERB, NAME, VALUE, TIMES, DETAIL, HELP, LABELS, MOST_FIELDS = LABELS + 2 * TELEM_MAX_KEYS };
enum { CHURN_ROUNDS = 300, CHURN_NS = 3000, DEEPEST = 16 };

static void unescape(char *field)
{
    char *out = field;

    for (const char *in = field; *in; in++) {
        if (*in == '%') {
            *out++ = (char)strtoul((char[]){in[1], in[2], 0}, NULL, 16);
            in += 2;
        } else {
            *out++ = *in;
        }
    }
    *out = '\0';
}

static void *record_briefly(void *unused)
{
    telem_counter counter = telem_counter_register("work", NULL);
    telem_timer even = telem_timer_register("even", NULL);
    telem_kernel spread = telem_kernel_register("spread", "f32", NULL, NULL);

    for (int i = 0; i < CHURN_ROUNDS; i++) {
        telem_counter_add(counter, 1);
        telem_timer_record(even, CHURN_NS);
        telem_kernel_launch(spread, NULL, 0, UINT64_C(100) << i % 30);
    }
    return unused;
}

static void *churn(void *unused)
{
    pthread_t threads[2];

    for (;;) {
        for (int i = 0; i < 2; i++)
            if (pthread_create(&threads[i], NULL, record_briefly, NULL) != 0)
                abort();
        for (int i = 0; i < 2; i++)
            pthread_join(threads[i], NULL);
    }
    return unused;
}

static void *beat(void *unused)
{
    for (;;) {
        TELEM_SPAN("heartbeat");
        usleep(20000);
    }
    return unused;
}

static void *park(void *parked)
{
    TELEM_SPAN("writer");
    TELEM_SPAN("wait");

    sem_post(parked);
    for (;;)
        pause();
    return NULL;
}

/* Returns once the helper is inside its spans. */
static void park_helper(void)
{
    static sem_t parked;
    pthread_t thread;

    if (sem_init(&parked, 0, 0) != 0 || pthread_create(&thread, NULL, park, &parked) != 0)
        abort();
    sem_wait(&parked);
}

/* As an adapter records kernels that keep a device busy: each when it has ended. */
static void *keep_busy(void *duration_ns)
{
    telem_metric_options device = TELEM_METRIC_OPTIONS_INIT;
    uint64_t ns = (uintptr_t)duration_ns;

    device.labels = &(telem_label){"device", "cuda:0"};
    device.label_count = 1;
    telem_gauge_set(telem_gauge_register("launches_in_flight", &device), 3);

    telem_counter busy = telem_counter_register("device_busy_ns", &device);
    for (uint64_t start_ns = telem_now_ns();;) {
        usleep((useconds_t)(ns / 1000));

        uint64_t took_ns = telem_now_ns() - start_ns;
        telem_kernel_launch_named("slow", "f32", NULL, 0, NULL, 0, took_ns);
        telem_counter_add(busy, took_ns);
        start_ns += took_ns;
    }
    return NULL;
}

static void *keep_partly_busy(void *percent)
{
    telem_metric_options device = TELEM_METRIC_OPTIONS_INIT;

    device.labels = &(telem_label){"device", "cuda:0"};
    device.label_count = 1;

    telem_counter busy = telem_counter_register("device_busy_ns", &device);
    for (uint64_t start_ns = telem_now_ns();;) {
        usleep(10000);

        uint64_t took_ns = telem_now_ns() - start_ns;
        telem_counter_add(busy, took_ns * (uintptr_t)percent / 100);
        start_ns += took_ns;
    }
    return NULL;
}

static void start_thread(const char *verb, uint64_t value)
{
    void *(*run)(void *) = strcmp(verb, "churn") == 0    ? churn
                           : strcmp(verb, "beat") == 0   ? beat
                           : strcmp(verb, "busy") == 0   ? keep_busy
                           : strcmp(verb, "partly") == 0 ? keep_partly_busy
                                                         : NULL;
    pthread_t thread;

    if (!run || pthread_create(&thread, NULL, run, (void *)(uintptr_t)value) != 0)
        abort();
}

/* Workers wait until the writing end is closed. */
static int release_pipe[2] = {-1, -1};

static void work(const char *name, uint64_t value, unsigned long timers)
{
    char timer[32];

    telem_counter_add(telem_counter_register(name, NULL), value);
    for (unsigned long i = 0; i < timers; i++) {
        snprintf(timer, sizeof timer, "stage%lu", i);
        telem_timer_record(telem_timer_register(timer, NULL), 1000 + i);
    }
}

/* Returns once the worker has recorded. When it is released, it adds `value` once more. */
static void fork_worker(const char *name, uint64_t value, unsigned long timers)
{
    int ready[2];
    char byte;

    if ((release_pipe[0] < 0 && pipe(release_pipe) != 0) || pipe(ready) != 0)
        abort();

    pid_t pid = fork();
    if (pid == 0) {
        close(release_pipe[1]);
        work(name, value, timers);
        close(ready[1]);
        if (read(release_pipe[0], &byte, 1) != 0)
            abort();
        work(name, value, 0);
        exit(0);
    }
    close(ready[1]);
    if (pid < 0 || read(ready[0], &byte, 1) != 0)
        abort();
    close(ready[0]);
}

static void release_workers(void)
{
    close(release_pipe[0]);
    close(release_pipe[1]);
    release_pipe[0] = -1;
    while (wait(NULL) > 0)
        continue;
}

static void launch_and_wait(const char *name, uint64_t duration_ns)
{
    for (uint64_t start_ns = telem_now_ns(); telem_now_ns() - start_ns < duration_ns;)
        continue;
    telem_kernel_launch_named(name, NULL, NULL, 0, NULL, 0, duration_ns);
}

/* A narrow launch that touches two fifty times as long. */
static void launch_in_a_row(uint64_t narrow_ns)
{
    static const char *const names[] = {"before", "narrow", "after"};
    telem_launch launch = TELEM_LAUNCH_INIT;

    launch.start_ns = telem_now_ns() - 101 * narrow_ns;
    for (int i = 0; i < 3; i++) {
        launch.duration_ns = i == 1 ? narrow_ns : 50 * narrow_ns;
        telem_kernel_record(telem_kernel_register(names[i], NULL, NULL, NULL), &launch);
        launch.start_ns += launch.duration_ns;
    }
}

static void obey(char **fields, const telem_metric_options *options, uint64_t turn)
{
    const char *verb = fields[VERB];
    const char *name = fields[NAME];
    uint64_t value = strtoull(fields[VALUE], NULL, 10);
    static telem_span open[DEEPEST];
    static size_t depth;
    char numbered[64];

    if (strcmp(verb, "counter") == 0) {
        telem_counter_add(telem_counter_register(name, options), value);
    } else if (strcmp(verb, "counters") == 0) {
        snprintf(numbered, sizeof numbered, "%s%llu", name, (unsigned long long)turn);
        telem_counter_add(telem_counter_register(numbered, options), value);
    } else if (strcmp(verb, "gauge") == 0 || strcmp(verb, "peak") == 0) {
        telem_gauge_set(telem_gauge_register(name, options), strtod(fields[VALUE], NULL));
    } else if (strcmp(verb, "timer") == 0) {
        telem_timer_record(telem_timer_register(name, options), value);
    } else if (strcmp(verb, "kernel") == 0) {
        const char *const keys[] = {options->help ? options->help : "m", NULL};

        telem_kernel_launch(telem_kernel_register(name, options->unit, keys, NULL), &turn, 1,
                            value);
    } else if (strcmp(verb, "tuned") == 0) {
        telem_kernel_launch_named(name, NULL, &(telem_value){"m", 1}, 1, &(telem_value){"m", 2}, 1,
                                  value);
    } else if (strcmp(verb, "waited") == 0) {
        launch_and_wait(name, value);
    } else if (strcmp(verb, "row") == 0) {
        launch_in_a_row(value);
    } else if (strcmp(verb, "sleep") == 0) {
        usleep((useconds_t)(value / 1000));
    } else if (strcmp(verb, "begin") == 0) {
        open[depth++] = telem_span_begin(telem_timer_register(name, options));
    } else if (strcmp(verb, "end") == 0) {
        telem_span_end(&open[--depth]);
    } else if (strcmp(verb, "fork") == 0) {
        fork_worker(name, value, strtoul(fields[DETAIL], NULL, 10));
    } else if (strcmp(verb, "release") == 0) {
        release_workers();
    } else if (strcmp(verb, "park") == 0) {
        park_helper();
    } else if (strcmp(verb, "spans") == 0) {
        TELEM_SPAN("brief");
    } else {
        start_thread(verb, value);
    }
}

static void obey_line(char *line)
{
    telem_metric_options options = TELEM_METRIC_OPTIONS_INIT;
    telem_label labels[TELEM_MAX_KEYS];
    char *fields[MOST_FIELDS];
    size_t count = 0;

    while (line && count < MOST_FIELDS)
        unescape(fields[count++] = strsep(&line, "\t"));
    if (count < LABELS)
        abort();
    for (size_t i = LABELS; i + 1 < count; i += 2)
        labels[options.label_count++] = (telem_label){fields[i], fields[i + 1]};
    options.labels = labels;
    options.unit = *fields[DETAIL] ? fields[DETAIL] : NULL;
    options.by_span = strcmp(fields[NAME], "download_bytes") == 0;
    options.help = *fields[HELP] ? fields[HELP] : NULL;
    options.combine = strcmp(fields[VERB], "peak") == 0 ? TELEM_COMBINE_MAX : TELEM_COMBINE_SUM;
    for (uint64_t turn = 0; turn < strtoull(fields[TIMES], NULL, 10); turn++)
        obey(fields, &options, turn);
}

int main(void)
{
    static char line[1 << 16];

    if (telem_status() != 0)
        return 1;
    while (puts("ok") >= 0 && fflush(stdout) == 0 && fgets(line, sizeof line, stdin)) {
        line[strcspn(line, "\n")] = '\0';
        obey_line(line);
    }
    return 0;
}
