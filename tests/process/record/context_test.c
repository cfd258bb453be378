/* Entered and detached spans. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "own.h"

RECORD_SUITE(context);

static telem_counter bytes;
static telem_timer timers[2];

static void register_all(void)
{
    telem_metric_options options = TELEM_METRIC_OPTIONS_INIT;

    options.by_span = true;
    bytes = telem_counter_register("bytes", &options);
    timers[0] = telem_timer_register("0", NULL);
    timers[1] = telem_timer_register("1", NULL);
}

/* Here a path is a 1 followed by a bit for each timer. */
enum { UNKNOWN_PATH = 0, NO_SPAN = 1, PATHS = 1024 };

static unsigned inside(unsigned path, unsigned timer)
{
    return path == UNKNOWN_PATH ? UNKNOWN_PATH : 2 * path + timer;
}

static unsigned path_of(const char *const *names, size_t depth)
{
    unsigned path = NO_SPAN;

    for (size_t i = 0; i < depth; i++)
        path = inside(path, names[i][0] == '1');
    return path;
}

static uint64_t row_value(const telem_metric *metric, unsigned path)
{
    for (size_t i = 0; i < metric->by_span_count; i++) {
        const telem_row *row = &metric->by_span[i];

        if (path == (row->is_null ? UNKNOWN_PATH : path_of(row->path, row->depth)))
            return metric->kind == TELEM_KIND_COUNTER ? row->value : row->count;
    }
    return 0;
}

static uint64_t bytes_in(unsigned path)
{
    return row_value(own_metric(TELEM_KIND_COUNTER, "bytes"), path);
}

enum { THREADS = 4, STEPS = 20000, DEEPEST = 4, SHARED = 16, LONGEST_SHARED_PATH = 15 };

struct place {
    telem_context context;
    unsigned path;
    uint64_t span;
};

struct task {
    telem_span span;
    unsigned timer;
    unsigned outer_path;
};

struct level {
    bool is_entry;
    telem_entry entry;
    struct place entered;
    struct task own;
};

struct walker {
    unsigned seed;
    struct level stack[DEEPEST];
    size_t depth;
};

static struct place places[SHARED];
static struct task tasks[SHARED];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* of those two */
static _Atomic uint64_t expected_bytes[PATHS], expected_spans[2][PATHS];

static unsigned pick(struct walker *walker, size_t count)
{
    return (unsigned)rand_r(&walker->seed) % count;
}

static struct place recompute(const struct walker *walker)
{
    struct place here = {.path = NO_SPAN};

    for (const struct level *level = walker->stack; level < walker->stack + walker->depth;
         level++) {
        here.path = level->is_entry ? level->entered.path : inside(here.path, level->own.timer);
        here.span = level->is_entry ? level->entered.span : level->own.span.id;
    }
    return here;
}

static struct task begin_task(struct walker *walker, unsigned flags)
{
    struct place here = recompute(walker);
    unsigned timer = pick(walker, 2);
    struct task task = {telem_span_begin_as(timers[timer], flags), timer, here.path};

    cr_assert_eq(task.span.parent, here.span);
    return task;
}

static void end_task(struct task *task)
{
    if (!task->span.id)
        return;
    cr_assert(telem_span_end(&task->span));
    expected_spans[task->timer][task->outer_path]++;
}

static void share(struct walker *walker, struct place place)
{
    if (place.path > LONGEST_SHARED_PATH)
        return;
    pthread_mutex_lock(&lock);
    /* The first two stay as they are: outside any span, and unknown. */
    places[2 + pick(walker, SHARED - 2)] = place;
    pthread_mutex_unlock(&lock);
}

static void replace_detached(struct walker *walker)
{
    struct task task = begin_task(walker, TELEM_SPAN_ASYNC);
    struct task *shared = &tasks[pick(walker, SHARED)];

    share(walker, (struct place){telem_span_context(&task.span),
                                 inside(task.outer_path, task.timer), task.span.id});
    pthread_mutex_lock(&lock);
    struct task old = *shared;
    *shared = task;
    pthread_mutex_unlock(&lock);
    end_task(&old);
}

static void push_level(struct walker *walker)
{
    struct level level = {.is_entry = pick(walker, 2)};

    if (level.is_entry) {
        pthread_mutex_lock(&lock);
        level.entered = places[pick(walker, SHARED)];
        pthread_mutex_unlock(&lock);
        level.entry = telem_context_enter(level.entered.context);
    } else {
        level.own = begin_task(walker, 0);
    }
    walker->stack[walker->depth++] = level;
}

static void remove_level(struct walker *walker, size_t at)
{
    struct level *level = &walker->stack[at];

    if (level->is_entry)
        telem_context_leave(level->entry);
    else
        end_task(&level->own);
    walker->depth--;
    memmove(level, level + 1, (walker->depth - at) * sizeof *level);
}

static void take_step(struct walker *walker)
{
    struct place here = recompute(walker);
    unsigned choice = pick(walker, 8);

    here.context = telem_context_current();
    cr_assert_eq(here.context.span, here.span);
    telem_counter_add(bytes, choice + 1);
    expected_bytes[here.path] += choice + 1;
    if (choice == 0)
        share(walker, here);
    else if (choice == 1)
        replace_detached(walker);
    else if (choice < 5 && walker->depth < DEEPEST)
        push_level(walker);
    else if (walker->depth)
        remove_level(walker, choice == 7 ? pick(walker, walker->depth) : walker->depth - 1);
}

static void *walk(void *seeds)
{
    struct walker walker = {.seed = ++*(_Atomic unsigned *)seeds};

    for (int i = 0; i < STEPS; i++)
        take_step(&walker);
    while (walker.depth)
        remove_level(&walker, walker.depth - 1);
    return NULL;
}

static void assert_listed(const telem_snapshot *snapshot, const struct task *task)
{
    const telem_open_span *span;
    size_t i = 0;

    while ((span = telem_snapshot_open_span(snapshot, i)) && span->id != task->span.id)
        i++;
    cr_assert(span && span->detached && span->is_async && span->parent == task->span.parent);
    cr_assert_eq(span->path ? path_of(span->path, span->path_depth) : UNKNOWN_PATH,
                 inside(task->outer_path, task->timer));
}

Test(context, random_trees_of_threads_and_spans_match_a_plain_recomputation)
{
    _Atomic unsigned seeds = 0;

    /* So shallow that the stack fills with gaps, and so deep that no path is cut. */
    setenv("TELEM_MAX_SPAN_DEPTH", "8", 1);
    register_all();
    for (size_t i = 0; i < SHARED; i++)
        places[i].path = NO_SPAN;
    places[1] = (struct place){{0, TELEM_PATH_LOST}, UNKNOWN_PATH, 0};
    own_run_threads(THREADS, walk, &seeds);

    const telem_snapshot *snapshot = own_snapshot(0);
    size_t paths_seen = 0;

    for (unsigned path = 0; path < PATHS; path++) {
        cr_assert_eq(bytes_in(path), expected_bytes[path], "in path %u", path);
        cr_assert_eq(row_value(own_metric(TELEM_KIND_TIMER, "0"), path), expected_spans[0][path]);
        cr_assert_eq(row_value(own_metric(TELEM_KIND_TIMER, "1"), path), expected_spans[1][path]);
        paths_seen += expected_bytes[path] > 0;
    }
    cr_assert_gt(paths_seen, 30);
    cr_assert_eq(own_summary()->error_count, 0);
    cr_assert_eq(own_summary()->open_span_count, SHARED);
    for (size_t i = 0; i < SHARED; i++)
        assert_listed(snapshot, &tasks[i]);
}

enum { MOST_OPEN = 100000 };

static void *end_all(void *spans)
{
    for (size_t i = 0; i < MOST_OPEN + 2; i++)
        cr_assert(telem_span_end((telem_span *)spans + i));
    return NULL;
}

Test(context, past_100000_detached_spans_the_rest_are_counted_and_slots_are_used_again)
{
    telem_span *spans = calloc(MOST_OPEN + 2, sizeof *spans);

    register_all();
    for (unsigned round = 1; round <= 2; round++) {
        for (size_t i = 0; i < MOST_OPEN + 2; i++)
            spans[i] = telem_span_begin_as(timers[0], TELEM_SPAN_DETACHED);
        cr_assert_eq(telem_snapshot_open_span(own_snapshot(0), 0)->id, spans[0].id);
        cr_assert_eq(own_summary()->open_span_count, MOST_OPEN);
        cr_assert_eq(own_process()->unlisted_spans, 2);
        cr_assert_eq(own_errors("too_many_open_spans"), 2 * round);
        own_run_threads(1, end_all, spans);
    }
    own_snapshot(0);
    cr_assert_eq(own_summary()->open_span_count + own_process()->unlisted_spans, 0);
    cr_assert_eq(own_metric(TELEM_KIND_TIMER, "0")->count, 2 * (MOST_OPEN + 2));
    cr_assert_eq(own_summary()->incomplete_count, 0);
    free(spans);
}

Test(context, what_has_ended_cannot_end_again)
{
    register_all();

    telem_span span = telem_span_begin_as(timers[0], TELEM_SPAN_DETACHED);
    telem_span copy = span;
    telem_entry entry = telem_context_enter(telem_span_context(&span));

    telem_context_leave(entry);
    telem_span_end(&span);
    span = telem_span_begin_as(timers[1], TELEM_SPAN_DETACHED);
    cr_assert_not(telem_span_end(&copy));
    telem_context_leave(entry);
    cr_assert_eq(telem_snapshot_open_span(own_snapshot(0), 0)->id, span.id);
    cr_assert_eq(own_errors("span_not_open"), 2);
    cr_assert(own_metric(TELEM_KIND_TIMER, "0")->entered);
    cr_assert_not(own_metric(TELEM_KIND_TIMER, "1")->entered);
}

Test(context, an_end_that_is_learnt_later_lies_between_the_begin_and_now)
{
    register_all();

    telem_span early = telem_span_begin_as(timers[0], TELEM_SPAN_DETACHED);
    telem_span late = telem_span_begin_as(timers[1], TELEM_SPAN_DETACHED);

    usleep(1000);
    cr_assert(telem_span_end_at(&early, early.start_ns + 500));
    cr_assert(telem_span_end_at(&late, UINT64_MAX));
    own_snapshot(0);
    cr_assert_eq(own_metric(TELEM_KIND_TIMER, "0")->total_ns, 500);
    cr_assert_lt(own_metric(TELEM_KIND_TIMER, "1")->total_ns, telem_now_ns() - late.start_ns);
}

Test(context, past_the_limit_of_depth_work_goes_to_the_null_row)
{
    telem_context context = {0, 0};

    setenv("TELEM_MAX_SPAN_DEPTH", "2", 1);
    register_all();
    /* Each task starts the next. */
    for (int i = 0; i < 5000; i++) {
        telem_entry entry = telem_context_enter(context);
        telem_span task = telem_span_begin_as(timers[0], TELEM_SPAN_ASYNC);

        context = telem_span_context(&task);
        telem_counter_add(bytes, 1);
        telem_span_end(&task);
        telem_context_leave(entry);
    }

    telem_entry entries[3];

    for (int i = 0; i < 3; i++)
        entries[i] = telem_context_enter((telem_context){0, 0});
    telem_counter_add(bytes, 10000);
    telem_context_leave(entries[2]);
    telem_counter_add(bytes, 100);
    own_snapshot(0);
    cr_assert_eq(bytes_in(NO_SPAN), 101);
    cr_assert_eq(bytes_in(inside(inside(NO_SPAN, 0), 0)), 1);
    cr_assert_eq(bytes_in(UNKNOWN_PATH), 4997 + 10000);
}

Test(context, a_killed_child_keeps_its_own_detached_spans_and_none_of_its_parents)
{
    register_all();

    telem_span inherited = telem_span_begin_as(timers[0], TELEM_SPAN_DETACHED);
    telem_context context = telem_span_context(&inherited);
    telem_entry entry = telem_context_enter(context);
    pid_t child = fork();

    if (!child) {
        telem_span request = telem_span_begin_as(timers[1], TELEM_SPAN_DETACHED);
        telem_entry own = telem_context_enter(context);

        telem_span_end(&inherited);
        telem_context_leave(entry);
        telem_counter_add(bytes, 1 + telem_span_current());
        telem_context_leave(own);
        telem_context_enter(telem_span_context(&request));
        telem_span_begin_as(timers[0], TELEM_SPAN_ASYNC);
        raise(SIGKILL);
    }
    cr_assert_eq(own_wait(child), 128 + SIGKILL);

    const telem_open_span *phase = telem_snapshot_open_span(own_snapshot(child), 1);

    cr_assert_eq(own_summary()->open_span_count, 2);
    cr_assert_eq(path_of(phase->path, phase->path_depth), inside(inside(NO_SPAN, 1), 0));
    cr_assert_eq(bytes_in(UNKNOWN_PATH), 1);
}

Test(context, a_loan_lasts_while_its_span_is_open_and_not_into_a_fork)
{
    register_all();

    telem_span request = telem_span_begin_as(timers[0], TELEM_SPAN_ASYNC);
    telem_entry entry = telem_context_enter(telem_span_context(&request));
    telem_loan loan;

    cr_assert_eq(telem_context_lend(NULL, 0), 1);
    cr_assert_eq(telem_context_lend(&loan, 1), 1);
    telem_context_leave(entry);
    entry = telem_context_borrow(loan);
    telem_counter_add_in(bytes, 1, telem_span_path());

    pid_t child = fork();

    if (!child) {
        /* It has the id and the slot of the parent's. */
        telem_span_begin_as(timers[0], TELEM_SPAN_ASYNC);
        telem_context_borrow(loan);
        _exit(telem_span_path() != 0);
    }
    cr_assert_eq(own_wait(child), 0);
    telem_span_end(&request);
    telem_counter_add_in(bytes, 2, telem_span_path());
    telem_context_leave(entry);
    telem_context_borrow(loan);
    telem_counter_add(bytes, 4);
    own_snapshot(0);
    cr_assert_eq(bytes_in(inside(NO_SPAN, 0)), 1);
    cr_assert_eq(bytes_in(NO_SPAN), 2 + 4);
    cr_assert_eq(own_summary()->error_count, 0);
}

static void *end_span(void *span)
{
    telem_span_end(span);
    return NULL;
}

static void end_on_another_thread(telem_span *span)
{
    pthread_t thread;

    cr_assert_eq(pthread_create(&thread, NULL, end_span, span), 0);
    pthread_join(thread, NULL);
}

static void record_every_way(telem_kernel kernel)
{
    telem_launch launch = TELEM_LAUNCH_INIT;
    telem_span span = telem_span_begin(timers[1]);

    telem_span_end(&span);
    telem_timer_record(timers[1], 1);
    telem_counter_add(bytes, 1);
    telem_kernel_launch(kernel, NULL, 0, 1);
    launch.duration_ns = 1;
    telem_kernel_record(kernel, &launch);
}

/* The thread has recorded each in that path before, so the quick ways have all they need. */
Test(context, whatever_records_first_after_a_loans_end_is_outside_it)
{
    register_all();

    telem_kernel kernel = telem_kernel_register("kernel", "f32", NULL, NULL);
    telem_launch launch = TELEM_LAUNCH_INIT;

    launch.duration_ns = 1;
    for (int way = 0; way < 5; way++) {
        telem_span request = telem_span_begin_as(timers[0], TELEM_SPAN_ASYNC);
        telem_entry entry = telem_context_enter(telem_span_context(&request));
        telem_span span = {0};
        telem_loan loan;

        record_every_way(kernel);
        telem_context_lend(&loan, 1);
        telem_context_leave(entry);
        telem_context_borrow(loan);
        record_every_way(kernel);
        end_on_another_thread(&request);
        if (way == 0)
            span = telem_span_begin(timers[1]);
        if (way == 1)
            telem_timer_record(timers[1], 1);
        if (way == 2)
            telem_counter_add(bytes, 1);
        if (way == 3)
            telem_kernel_launch(kernel, NULL, 0, 1);
        if (way == 4)
            telem_kernel_record(kernel, &launch);
        telem_span_end(&span);
    }
    own_snapshot(0);
    cr_assert_eq(bytes_in(NO_SPAN), 1);
    cr_assert_eq(bytes_in(inside(NO_SPAN, 0)), 10);
    cr_assert_eq(row_value(own_metric(TELEM_KIND_TIMER, "1"), NO_SPAN), 2);
    cr_assert_eq(row_value(own_metric(TELEM_KIND_TIMER, "1"), inside(NO_SPAN, 0)), 20);
    cr_assert_eq(row_value(own_metric(TELEM_KIND_KERNEL, "kernel"), NO_SPAN), 2);
    cr_assert_eq(row_value(own_metric(TELEM_KIND_KERNEL, "kernel"), inside(NO_SPAN, 0)), 20);
}

Test(context, endless_shapes_leave_room_for_a_new_path)
{
    char name[32];

    register_all();
    for (int i = 0; i < 300; i++) {
        snprintf(name, sizeof name, "kernel%d", i);

        telem_kernel kernel = telem_kernel_register(name, NULL, (const char *[]){"n", NULL}, NULL);
        for (uint64_t n = 0; n < 2048; n++)
            telem_kernel_launch(kernel, &n, 1, 700);
    }
    for (int i = 0; i < 16; i++) {
        snprintf(name, sizeof name, "0-%d", i);

        telem_span span = telem_span_begin(telem_timer_register(name, NULL));
        telem_counter_add(bytes, 1);
        telem_span_end(&span);
    }
    telem_span_begin(timers[1]);
    telem_counter_add(bytes, 4096);
    own_snapshot(0);
    cr_assert_eq(bytes_in(inside(NO_SPAN, 1)), 4096);
    cr_assert_eq(bytes_in(UNKNOWN_PATH), 0);
}
