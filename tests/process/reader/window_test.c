/* Windows and their resets, with resetters that fail. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "script.h"

READER_SUITE(window);

#define BASELINE "*.windows/w"

static uint64_t sequence(const telem_snapshot *snapshot)
{
    return telem_snapshot_process(snapshot, 0)->window_sequence;
}

Test(window, windows_of_any_name_are_independent)
{
    char long_names[2][TELEM_MAX_STRING + 1] = {0};
    const char *names[] = {"default", "../up",  ".",           "a/b",
                           "a%2Fb",   "\xff\n", long_names[0], long_names[1]};
    const size_t count = sizeof(names) / sizeof(names[0]);
    struct support_child *producer = start("app");
    telem_reader *reader = attach("app", 0);

    memset(long_names[0], '/', TELEM_MAX_STRING);
    memset(long_names[1], '/', TELEM_MAX_STRING - 1);
    for (size_t i = 0; i < count; i++) {
        tell(producer, "add steps 1");
        cr_assert_eq(telem_reader_reset(reader, names[i], NULL), 0);
    }
    for (size_t i = 0; i < count; i++) {
        const telem_snapshot *snapshot = take(reader, names[i]);

        EXPECT_EQUAL(counter(snapshot, "steps"), count - 1 - i);
        EXPECT_EQUAL(sequence(snapshot), 1);
        cr_assert_str_eq(telem_snapshot_summary(snapshot)->window, names[i]);
    }
    EXPECT_EQUAL(counter(take(reader, NULL), "steps"), count);
    EXPECT_EQUAL(count_files(), 3); /* the segment, its windows, and the folder of its name */
    cr_assert_eq(telem_reader_reset(reader, "", NULL), -EINVAL);
    cr_assert_eq(telem_reader_reset(reader, NULL, NULL), -EINVAL);
}

Test(window, a_window_lasts_from_its_reset_to_now_or_to_the_exit)
{
    setenv("TELEM_KEEP", "always", 1);
    struct support_child *producer = start("app");
    telem_reader *reader = attach("app", 0);
    uint64_t reset_ns = telem_snapshot_process(take_and_reset(reader, "w"), 0)->now_ns;
    const telem_snapshot *running = take(reader, "w");

    EXPECT_EQUAL(telem_snapshot_summary(running)->duration_ns,
                 telem_snapshot_process(running, 0)->now_ns - reset_ns);
    support_finish(producer);
    const telem_snapshot *ended = take(reader, "w");
    EXPECT_EQUAL(telem_snapshot_process(ended, 0)->state, TELEM_STATE_EXITED);
    EXPECT_EQUAL(telem_snapshot_summary(take_and_reset(reader, "w"))->duration_ns,
                 telem_snapshot_summary(ended)->duration_ns);
    EXPECT_EQUAL(telem_snapshot_summary(take(reader, "w"))->duration_ns, 0);
}

Test(window, a_job_lasts_from_its_first_start_to_its_last_exit)
{
    setenv("TELEM_JOB", "nightly", 1);
    struct support_child *before = start("before");
    struct support_child *longest = start("longest");

    support_finish(before);
    support_finish(start("within"));
    support_finish(longest);
    uint64_t start_ns = telem_snapshot_process(take(attach("before", 0), NULL), 0)->start_ns;
    uint64_t exit_ns = telem_snapshot_process(take(attach("longest", 0), NULL), 0)->now_ns;

    EXPECT_EQUAL(telem_snapshot_summary(take(attach("nightly", 0), NULL))->duration_ns,
                 exit_ns - start_ns);
}

Test(window, a_reset_starts_at_the_values_reported_not_at_those_of_the_commit)
{
    struct support_child *producer = start("app");
    telem_reader *reader = attach("app", 0);
    telem_error error;

    tell(producer, "add steps 1");
    telem_snapshot *snapshot =
        keep(telem_snapshot_take(reader, "w", TELEM_TAKE_FOR_RESET, &error), &error);
    tell(producer, "add steps 20");
    tell(producer, "add later 300");
    cr_assert_eq(telem_snapshot_commit(snapshot, &error), 0);
    cr_assert_eq(telem_snapshot_commit(snapshot, &error), -EINVAL);

    EXPECT_EQUAL(counter(take(reader, "w"), "steps"), 20);
    EXPECT_EQUAL(counter(take(reader, "w"), "later"), 300);
}

Test(window, a_filtered_snapshot_cannot_reset)
{
    struct support_child *producer = start("app");
    telem_reader *reader = attach("app", 0);
    telem_error error;

    tell(producer, "add steps 1");
    telem_snapshot *snapshot =
        keep(telem_snapshot_take(reader, "w", TELEM_TAKE_FOR_RESET, &error), &error);
    telem_snapshot_filter(snapshot, SUPPORT_ARGV("other*"), 1);

    cr_assert_eq(telem_snapshot_commit(snapshot, &error), -EINVAL);
    EXPECT_EQUAL(counter(take(reader, "w"), "steps"), 1);
}

Test(window, a_stopped_resetter_times_others_out_and_a_killed_one_leaves_the_window_open)
{
    struct support_child *producer = start("app");
    telem_reader *reader = attach("app", 0);
    telem_error error;
    int status;

    take_and_reset(reader, "w");
    tell(producer, "add steps 7");
    pid_t resetter = fork();
    if (resetter == 0) {
        if (telem_snapshot_take(reader, "w", TELEM_TAKE_FOR_RESET, NULL))
            raise(SIGSTOP);
        _exit(1);
    }
    cr_assert(resetter > 0 && waitpid(resetter, &status, WUNTRACED) == resetter &&
              WIFSTOPPED(status));
    int waited = telem_reader_reset(reader, "w", &error);
    int other = telem_reader_reset(reader, "other", NULL);
    const telem_snapshot *meanwhile = take(reader, "w");
    kill(resetter, SIGKILL);
    waitpid(resetter, NULL, 0);
    const telem_snapshot *repeated = take_and_reset(reader, "w");

    cr_assert_eq(waited, -ETIMEDOUT);
    EXPECT_CONTAINS(error.message, "another resetter");
    cr_assert_eq(other, 0);
    EXPECT_EQUAL(counter(meanwhile, "steps"), 7);
    EXPECT_EQUAL(counter(repeated, "steps"), 7);
    EXPECT_EQUAL(sequence(repeated), 1);
}

static void reset_for_ever(telem_reader *reader)
{
    while (telem_reader_reset(reader, "w", NULL) == 0)
        continue;
    _exit(1);
}

Test(window, resetters_killed_at_random_moments_leave_a_whole_baseline)
{
    struct support_child *producer = start("app");
    telem_reader *reader = attach("app", 0);
    uint64_t random = 1;
    uint64_t committed = 0;
    telem_error error;
    int status;

    for (int round = 0; round < 100; round++) {
        tell(producer, "add steps 1");
        tell(producer, "time timer%d %d", round, round);
        pid_t resetter = fork();
        if (resetter == 0)
            reset_for_ever(reader);
        cr_assert_gt(resetter, 0);
        usleep(next_random(&random) % 2000);
        telem_snapshot *racing = telem_snapshot_take(reader, "w", 0, &error);
        kill(resetter, SIGKILL);
        cr_assert(waitpid(resetter, &status, 0) == resetter && WIFSIGNALED(status));
        const telem_snapshot *left = take_and_reset(reader, "w");

        cr_assert_leq(counter(keep(racing, &error), "steps"), 1);
        EXPECT_EQUAL(counter(left, "steps"), sequence(left) == committed);
        committed = sequence(left) + 1;
    }
}

Test(window, a_full_disk_fails_the_reset_and_loses_nothing)
{
    static const char page[4096];
    telem_error error;

    support_small_tmpfs(1 << 20);
    struct support_child *producer = start("app");
    telem_reader *reader = attach("app", 0);
    take_and_reset(reader, "w");
    for (int i = 0; i < 200; i++)
        tell(producer, "add c%d 1", i);
    int filler = open(support_dir(), O_WRONLY | O_TMPFILE, 0600);
    while (write(filler, page, sizeof(page)) > 0)
        continue;

    cr_assert_eq(telem_reader_reset(reader, "w", &error), -ENOSPC);
    EXPECT_CONTAINS(error.message, "stays as it was");
    cr_assert_eq(telem_reader_reset(reader, "new", &error), -ENOSPC);
    EXPECT_EQUAL(counter(take(reader, "new"), "c199"), 1);
    close(filler);
    EXPECT_EQUAL(counter(take_and_reset(reader, "w"), "c199"), 1);
}

Test(window, a_damaged_baseline_is_an_error_until_it_is_reset)
{
    struct support_child *producer = start("app");
    telem_reader *reader = attach("app", 0);
    telem_error error;
    struct stat file;

    tell(producer, "add steps 5");
    take_and_reset(reader, "w");
    int fd = open(only_file(BASELINE), O_RDWR);
    cr_assert_eq(fstat(fd, &file), 0);
    for (off_t at = 0; at < file.st_size; at += 7) {
        char byte;

        cr_assert(pread(fd, &byte, 1, at) == 1 && pwrite(fd, &(char){byte ^ 4}, 1, at) == 1);
        cr_assert_null(telem_snapshot_take(reader, "w", 0, &error), "byte %ld", (long)at);
        cr_assert_eq(pwrite(fd, &byte, 1, at), 1);
    }
    EXPECT_EQUAL(counter(take(reader, "w"), "steps"), 0);
    cr_assert_eq(ftruncate(fd, 0), 0);
    close(fd);
    cr_assert_null(telem_snapshot_take(reader, "w", TELEM_TAKE_FOR_RESET, &error));
    EXPECT_CONTAINS(error.message, "damaged");

    cr_assert_eq(telem_reader_reset(reader, "w", &error), 0);
    tell(producer, "add steps 2");
    EXPECT_EQUAL(counter(take(reader, "w"), "steps"), 2);
}

Test(window, the_last_window_of_a_process_that_removed_its_segment_is_exact)
{
    struct support_child *producer = start("app");
    telem_reader *first = attach("app", 0);
    telem_reader *second = attach("app", 0);

    tell(producer, "add steps 100");
    take_and_reset(first, "w");
    tell(producer, "add steps 20");
    take_and_reset(second, "w");
    tell(producer, "add steps 3");
    support_finish(producer);

    EXPECT_EQUAL(counter(take_and_reset(first, "w"), "steps"), 3);
    EXPECT_EQUAL(counter(take_and_reset(second, "w"), "steps"), 0);
    EXPECT_EQUAL(count_files(), 1); /* the folder of its name */
    /* Nothing is left to tell whether someone had reset this one. */
    EXPECT_EQUAL(telem_snapshot_summary(take_and_reset(first, "other"))->dropped_processes, 1);
}

static telem_reader *attach_by_pid(const struct support_child *producer)
{
    char target[32];

    snprintf(target, sizeof(target), "pid:%d", (int)producer->pid);
    return attach(target, 0);
}

Test(window, a_resetter_that_comes_late_to_a_removed_segment_does_not_report_it_again)
{
    struct support_child *producer = start("app");
    telem_reader *first = attach_by_pid(producer);
    telem_reader *late = attach_by_pid(producer);

    tell(producer, "add steps 100");
    take_and_reset(first, "w");
    tell(producer, "add steps 3");
    support_finish(producer);

    const telem_summary *summary = telem_snapshot_summary(take_and_reset(late, "w"));
    EXPECT_EQUAL(summary->metric_count, 0);
    EXPECT_EQUAL(summary->dropped_processes, 1);
    EXPECT_EQUAL(counter(take_and_reset(first, "w"), "steps"), 3);
    EXPECT_EQUAL(count_files(), 0);
}

Test(window, two_resetters_share_a_process_that_exited_before_its_first_reset)
{
    struct support_child *producer = start("app");
    telem_reader *first = attach_by_pid(producer);
    telem_reader *second = attach_by_pid(producer);

    tell(producer, "add steps 100");
    support_finish(producer);
    EXPECT_EQUAL(counter(take_and_reset(first, "w"), "steps"), 100);
    EXPECT_EQUAL(counter(take_and_reset(second, "w"), "steps"), 0);
}

Test(window, a_reader_that_may_not_write_does_all_but_reset)
{
    enum { NOBODY = 65534 };
    bool root = geteuid() == 0;
    telem_error error;

    setenv("TELEM_GROUP_READABLE", "1", 1);
    struct support_child *producer = start("app");
    tell(producer, "add steps 100");
    take_and_reset(attach("app", 0), "w");
    tell(producer, "add steps 2");
    /* Root reads as another member of the group; anyone else takes away their own permission. */
    cr_assert(chmod(support_scratch(""), 0750) == 0 && chmod(support_dir(), 0550) == 0);
    cr_assert_eq(root ? seteuid(NOBODY) : chmod(only_file(BASELINE), 0400), 0);
    telem_reader *reader = telem_reader_attach(NULL, "app", 0, &error);
    telem_snapshot *snapshot = reader ? telem_snapshot_take(reader, "w", 0, &error) : NULL;
    int status = snapshot ? telem_reader_reset(reader, "w", &error) : 0;
    cr_assert(!root || seteuid(0) == 0);
    telem_reader_close(reader);

    EXPECT_EQUAL(counter(keep(snapshot, &error), "steps"), 2);
    cr_assert_eq(status, -EACCES);
    EXPECT_CONTAINS(error.message, "a reset needs to write");
}

Test(window, the_manuals_example_prints_each_window_once)
{
    const char *example = support_program("../docs/examples/windows");
    struct support_child *producer = start("app");

    tell(producer, "add steps 4");
    tell(producer, "time step 7");
    cr_assert_eq(support_run(SUPPORT_ARGV("sh", "-c", "\"$0\" app >/dev/full", example)).status, 2);
    cr_assert_str_eq(support_run(SUPPORT_ARGV(example, "app")).out, "steps 4\nstep p99 7 ns\n");
    cr_assert_str_eq(support_run(SUPPORT_ARGV(example, "app")).out, "steps 0\n");
}
