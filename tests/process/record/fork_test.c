#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "own.h"

RECORD_SUITE(fork);

static telem_counter items;
static atomic_bool stop;
static atomic_ulong added;

static void *add_until_stopped(void *unused)
{
    while (!stop) {
        TELEM_SPAN("load");
        telem_counter_add(items, 1);
        added++;
    }
    return unused;
}

static pid_t raw_clone(void)
{
    return (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
}

static void child_counts_from_zero(pid_t (*make_child)(void))
{
    telem_gauge depth = telem_gauge_register("depth", NULL);

    items = telem_counter_register("items", NULL);
    telem_gauge_set(depth, 9);
    telem_counter_add(items, 1);

    pthread_t load = own_start(add_until_stopped, NULL);

    SUPPORT_WAIT_UNTIL(added > 0);
    for (int round = 0; round < 10; round++) {
        pid_t child = make_child();

        if (child == 0) {
            for (int i = 0; i < 500; i++)
                telem_counter_add(items, 1);
            telem_gauge_add(depth, 2);
            telem_counter_add(telem_counter_register("only in the child", NULL), 1);
            _exit(telem_counter_register("items", NULL).id != items.id);
        }
        cr_assert_eq(own_wait(child), 0);
        own_snapshot(child);
        cr_assert_eq(own_counter("items"), 500);
        cr_assert_eq(own_counter("only in the child"), 1);
        cr_assert_eq(own_metric(TELEM_KIND_GAUGE, "depth")->level, 2);
    }
    stop = true;
    pthread_join(load, NULL);
    own_snapshot(0);
    cr_assert_eq(own_counter("items"), added + 1);
    cr_assert_eq(own_metric(TELEM_KIND_GAUGE, "depth")->level, 9);
    cr_assert_eq(own_summary()->metric_count, 3);
}

Test(fork, under_load_the_child_counts_from_zero)
{
    child_counts_from_zero(fork);
}

Test(fork, so_does_the_child_of_a_fork_that_runs_no_handlers)
{
    child_counts_from_zero(_Fork);
}

Test(fork, so_does_the_child_of_a_raw_clone)
{
    child_counts_from_zero(raw_clone);
}

Test(fork, a_childs_orderly_exit_leaves_the_parents_segment_alone)
{
    items = telem_counter_register("items", NULL);
    telem_counter_add(items, 1);
    for (int records = 0; records < 2; records++) {
        fflush(NULL);

        pid_t child = fork();

        if (child == 0) {
            if (records)
                telem_counter_add(items, 500);
            exit(0);
        }
        cr_assert_eq(own_wait(child), 0);
        cr_assert_eq(own_file_count(), 1);
    }
    own_snapshot(getpid());
    cr_assert_eq(own_process()->state, TELEM_STATE_RUNNING);
    cr_assert_eq(own_counter("items"), 1);
}

Test(fork, a_child_that_lives_on_does_not_keep_its_dead_parent_running)
{
    int gate[2];
    char byte;

    cr_assert_eq(pipe(gate), 0);

    pid_t parent = fork();

    if (parent == 0) {
        close(gate[1]);
        telem_status();
        _exit(fork() == 0 ? (int)read(gate[0], &byte, 1) : 0);
    }
    cr_assert_eq(own_wait(parent), 0);
    own_snapshot(parent);
    cr_assert_eq(own_process()->state, TELEM_STATE_DEAD);
    close(gate[1]);
}

Test(fork, closing_every_descriptor_changes_nothing)
{
    pid_t child = fork();

    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        telem_status();
        closefrom(0);
        telem_kernel_launch_named("needs a ring", NULL, NULL, 0, NULL, 0, 5);
        raise(SIGSTOP);
    }
    cr_assert_eq(waitpid(child, NULL, WUNTRACED), child);
    own_snapshot(child);
    kill(child, SIGKILL);
    own_wait(child);
    cr_assert_eq(own_process()->state, TELEM_STATE_RUNNING);
    cr_assert_eq(own_summary()->launch_count, 1);
}

Test(fork, a_child_keeps_the_limit_of_metrics_and_a_relative_directory)
{
    const char *directory = support_dir();

    setenv("TELEM_MAX_METRICS", "1", 1);
    setenv("TELEM_DIR", ".", 1);
    cr_assert_eq(chdir(directory), 0);
    items = telem_counter_register("items", NULL);
    cr_assert_eq(chdir("/proc"), 0);
    unsetenv("TELEM_MAX_METRICS");

    pid_t child = fork();

    if (child == 0) {
        telem_counter_add(items, 500);
        _exit(telem_counter_register("another", NULL).id != 0);
    }
    cr_assert_eq(own_wait(child), 0);
    setenv("TELEM_DIR", directory, 1);
    own_snapshot(child);
    cr_assert_eq(own_counter("items"), 500);
}

Test(fork, ending_the_parents_span_leaves_the_childs_of_the_same_id_open)
{
    telem_timer step = telem_timer_register("step", NULL);
    telem_span inherited = telem_span_begin(step);
    pid_t child = fork();

    if (child == 0) {
        telem_span own = telem_span_begin(step);

        _exit(own.id != inherited.id || telem_span_end(&inherited) || !telem_span_end(&own));
    }
    cr_assert_eq(own_wait(child), 0);
    own_snapshot(child);
    cr_assert_eq(own_metric(TELEM_KIND_TIMER, "step")->count, 1);
    cr_assert(telem_span_end(&inherited));
}
