/* Records what its arguments say, one step after another: `count items 5 wait count items 2`. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include <telemetry/accel.h>
#include <telemetry/records.h>

enum { WRITERS = 8, BURST = 1000 };

static bool stopping;

static uint64_t number(const char *word)
{
    return strtoull(word, NULL, 10);
}

static void count(char **words)
{
    telem_metric_options options = TELEM_METRIC_OPTIONS_INIT;

    options.unit = strstr(words[0], "_bytes") ? "bytes" : NULL;
    telem_counter_add(telem_counter_register(words[0], &options), number(words[1]));
}

static void rank(char **words)
{
    if (telem_set_rank(number(words[0]), number(words[1])) != 0)
        puts("refused");
}

static void gauge(char **words)
{
    telem_gauge_add(telem_gauge_register(words[0], NULL), strtod(words[1], NULL));
}

static void timer(char **words)
{
    telem_timer_record(telem_timer_register(words[0], NULL), number(words[1]));
}

/* NAME DURATION TIMES; the shape value m counts the launches. */
static void launch(char **words)
{
    for (uint64_t i = 0; i < number(words[2]); i++)
        telem_kernel_launch_named(words[0], "f32", &(telem_value){"m", i}, 1,
                                  &(telem_value){"wg", 256}, 1, number(words[1]));
}

static void open_span(char **words)
{
    telem_span_begin(telem_timer_register(words[0], NULL));
}

static telem_span begun[8];
static size_t begun_count;

static void begin(char **words)
{
    begun[begun_count++] = telem_span_begin(telem_timer_register(words[0], NULL));
}

static void end(char **words)
{
    (void)words;
    telem_span_end(&begun[--begun_count]);
}

/* NAME KEY VALUE AMOUNT. A gauge if the name says so, else a counter that is kept by span. */
static void labelled(char **words)
{
    telem_metric_options options = TELEM_METRIC_OPTIONS_INIT;

    options.labels = &(telem_label){words[1], words[2]};
    options.label_count = 1;
    options.by_span = true;
    options.unit = strstr(words[0], "_bytes") ? "bytes" : NULL;
    if (strstr(words[0], "_in_flight"))
        telem_gauge_set(telem_gauge_register(words[0], &options), strtod(words[3], NULL));
    else
        telem_counter_add(telem_counter_register(words[0], &options), number(words[3]));
}

/* KEY VALUE N DURATION TIMES: the kernel matmul, with one label and the shape n. */
static void matmul(char **words)
{
    telem_metric_options options = TELEM_METRIC_OPTIONS_INIT;
    uint64_t n = number(words[2]);

    options.labels = &(telem_label){words[0], words[1]};
    options.label_count = 1;

    telem_kernel kernel =
        telem_kernel_register_with("matmul", "f16", (const char *[]){"n", NULL}, NULL, &options);
    for (uint64_t i = 0; i < number(words[4]); i++)
        telem_kernel_launch(kernel, &n, 1, number(words[3]));
}

/* NAME DURATION TIMES */
static void op(char **words)
{
    telem_op record = TELEM_OP_INIT;

    record.name = words[0];
    record.shape = (const uint64_t[]){8, 32};
    record.rank = 2;
    record.duration_ns = number(words[1]);
    for (uint64_t i = 0; i < number(words[2]); i++)
        telem_op_record(&record);
}

/* NAME BYTES START DURATION, on stream 7 of device 0; BYTES of -1 make it a label. */
static void event(char **words)
{
    telem_stream_event record = TELEM_STREAM_EVENT_INIT;

    record.name = words[0];
    record.bytes = number(words[1]);
    record.start_ns = number(words[2]);
    record.duration_ns = number(words[3]);
    record.device = 0;
    record.stream = 7;
    telem_stream_event_record(&record);
}

static void spans(char **words)
{
    for (uint64_t i = 0; i < number(words[0]); i++) {
        TELEM_SPAN("work");
    }
}

/* RANGES TIMES */
static void submit(char **words)
{
    static const telem_range ranges[] = {{4096, 64}, {0, 16}};
    telem_accel accel = TELEM_ACCEL_INIT;

    telem_accel_register(&accel, &(telem_label){"device", "gpu0"}, 1);
    for (uint64_t i = 0; i < number(words[1]); i++)
        telem_accel_submit(&accel, ranges, number(words[0]));
}

/* NAME LEVEL */
static void adapter(char **words)
{
    telem_metric_options options = TELEM_METRIC_OPTIONS_INIT;
    const telem_label label = {"adapter", words[0]};

    options.labels = &label;
    options.label_count = 1;
    telem_gauge_set(telem_gauge_register("adapter_attached", &options), strtod(words[1], NULL));
}

/* Puts the word wherever a program can put text. */
static void everywhere(char **words)
{
    const char *word = words[0];
    const telem_label label = {word, word};
    const telem_value value = {word, 1};
    telem_metric_options options = TELEM_METRIC_OPTIONS_INIT;

    options.labels = &label;
    options.label_count = 1;
    options.unit = options.help = word;
    telem_init(word, NULL);
    telem_counter_add(telem_counter_register(word, &options), 7);
    telem_thread_name(0, word);
    telem_kernel_launch_named(word, word, &value, 1, NULL, 0, 5);
    telem_mark_begin(word, 0);
}

static void wait_for_line(char **words)
{
    char line[8];

    (void)words;
    puts("ready");
    fflush(stdout);
    if (!fgets(line, sizeof(line), stdin))
        exit(0);
}

/* The parent exits at once; the child takes the further steps after so many milliseconds. */
static void orphan(char **words)
{
    if (fork() != 0)
        exit(0);
    usleep((useconds_t)number(words[0]) * 1000);
}

static void crash(char **words)
{
    (void)words;
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    signal(SIGSEGV, SIG_DFL);
    raise(SIGSEGV);
}

static void *write_until_stopped(void *added)
{
    telem_counter items = telem_counter_register("items", NULL);
    telem_timer seven = telem_timer_register("seven", NULL);

    while (!__atomic_load_n(&stopping, __ATOMIC_RELAXED)) {
        for (int i = 0; i < BURST; i++) {
            telem_counter_add(items, 1);
            telem_timer_record(seven, 7);
        }
        *(uint64_t *)added += BURST;
        /* Leaves the resetters some processor time on a small machine. */
        nanosleep(&(struct timespec){0, 100000}, NULL);
    }
    return NULL;
}

/* Writes from many threads until a line comes, and prints how much it has added. */
static void race(char **words)
{
    pthread_t threads[WRITERS];
    uint64_t added[WRITERS] = {0};
    unsigned long long total = 0;

    telem_counter_register("items", NULL);
    telem_timer_register("seven", NULL);
    for (int i = 0; i < WRITERS; i++)
        if (pthread_create(&threads[i], NULL, write_until_stopped, &added[i]) != 0)
            exit(1);
    wait_for_line(words);
    __atomic_store_n(&stopping, true, __ATOMIC_RELAXED);
    for (int i = 0; i < WRITERS; i++) {
        pthread_join(threads[i], NULL);
        total += added[i];
    }
    printf("%llu\n", total);
}

static const struct step {
    const char *name;
    int word_count;
    void (*take)(char **words);
} steps[] = {
    {"count", 2, count},
    {"rank", 2, rank},
    {"gauge", 2, gauge},
    {"timer", 2, timer},
    {"launch", 3, launch},
    {"open", 1, open_span},
    {"begin", 1, begin},
    {"end", 0, end},
    {"labelled", 4, labelled},
    {"matmul", 5, matmul},
    {"op", 3, op},
    {"event", 4, event},
    {"spans", 1, spans},
    {"submit", 2, submit},
    {"adapter", 2, adapter},
    {"everywhere", 1, everywhere},
    {"wait", 0, wait_for_line},
    {"orphan", 1, orphan},
    {"crash", 0, crash},
    {"race", 0, race},
    {NULL, 0, NULL},
};

int main(int argc, char **argv)
{
    for (int next = 1; next < argc;) {
        const struct step *step = steps;

        while (step->name && strcmp(step->name, argv[next]) != 0)
            step++;
        if (!step->name || next + step->word_count >= argc)
            return 2;
        step->take(&argv[next + 1]);
        next += 1 + step->word_count;
    }
    return 0;
}
