/* Finding processes, following them as they come and go, and removing what they leave. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <malloc.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <telemetry/telemetry.h>

#include "script.h"

READER_SUITE(target);

static void expect_only(const char *target, pid_t pid)
{
    telem_reader *reader = attach(target, 0);

    EXPECT_EQUAL(count_processes(reader), 1);
    EXPECT_EQUAL(telem_reader_process(reader, 0)->pid, pid);
}

static void expect_refusal(const char *target, int code, const char *words)
{
    telem_error error;

    cr_assert_null(telem_reader_attach(NULL, target, 0, &error));
    cr_assert_eq(error.code, code, "%s", error.message);
    EXPECT_CONTAINS(error.message, words);
}

Test(target, a_process_is_found_by_pid_path_and_name_or_as_the_only_one)
{
    char pid[32];

    expect_refusal(NULL, -ESRCH, "no process is recording");
    struct support_child *producer = start("trainer");
    snprintf(pid, sizeof(pid), "pid:%d", producer->pid);

    expect_only(pid, producer->pid);
    expect_only(pid + strlen("pid:"), producer->pid);
    expect_only(only_file("*.telem"), producer->pid);
    expect_only("name:trainer", producer->pid);
    expect_only(NULL, producer->pid);
    expect_refusal("traner", -ESRCH, "running: trainer (pid ");
    expect_refusal("job:trainer", -ESRCH, "no job named");
    expect_refusal("pid:12x", -EINVAL, "is no target");
    expect_refusal("./missing", -ENOENT, "./missing");
    start("server");
    expect_refusal(NULL, -EINVAL, "several processes");
    EXPECT_EQUAL(count_processes(attach(NULL, TELEM_ATTACH_ALL)), 2);
}

Test(target, a_name_means_its_live_processes_or_else_the_latest_ended_one)
{
    struct support_child *producers[] = {start("app"), start("app"), start("app")};

    EXPECT_EQUAL(count_processes(attach("app", 0)), 3);
    crash(producers[2]);
    crash(producers[0]);
    expect_only("app", producers[1]->pid);
    crash(producers[1]);
    expect_only("app", producers[2]->pid);
}

Test(target, an_ambiguous_word_is_refused_until_a_prefix_settles_it)
{
    struct support_child *named = start("train");

    setenv("TELEM_JOB", "train", 1);
    struct support_child *member = start("rank");

    expect_refusal("train", -EINVAL, "job:train or name:train");
    expect_only("name:train", named->pid);
    expect_only("job:train", member->pid);
}

Test(target, a_program_in_the_current_directory_does_not_hide_its_process)
{
    struct support_child *producer = start("reader-producer");

    cr_assert_eq(chdir(support_program("")), 0);
    expect_only("reader-producer", producer->pid);
    support_finish(producer);
    expect_refusal("reader-producer", -ESRCH, "no process named");
}

Test(target, a_refresh_follows_restarts_and_keeps_an_ended_process_once)
{
    telem_reader *reader = attach("app", TELEM_ATTACH_EMPTY);

    EXPECT_EQUAL(telem_snapshot_summary(take(reader, "w"))->process_count, 0);
    crash(start("app"));
    struct support_child *first = start("other");
    tell(first, "rename app");
    tell(first, "add steps 4");
    refresh(reader);
    EXPECT_EQUAL(count_processes(reader), 1);
    support_finish(first);
    refresh(reader);
    EXPECT_EQUAL(telem_reader_process(reader, 0)->state, TELEM_STATE_EXITED);
    EXPECT_EQUAL(counter(take(reader, NULL), "steps"), 4);
    refresh(reader);
    EXPECT_EQUAL(count_processes(reader), 0);
    struct support_child *second = start("app");
    refresh(reader);
    EXPECT_EQUAL(telem_reader_process(reader, 0)->pid, second->pid);
}

static size_t count_lines(const char *path)
{
    FILE *file = fopen(path, "re");
    size_t lines = 0;

    cr_assert_not_null(file);
    for (int byte; (byte = getc(file)) != EOF;)
        lines += byte == '\n';
    fclose(file);
    return lines;
}

/* Returns by how many bytes the heap grew. */
static long refresh_and_reset_often(telem_reader *reader)
{
    size_t before = mallinfo2().uordblks;

    for (int i = 0; i < 100; i++) {
        if (telem_reader_refresh(reader, NULL) || telem_reader_reset(reader, "w", NULL))
            cr_assert_fail("a refresh or reset failed");
    }
    return (long)(mallinfo2().uordblks - before);
}

Test(target, ten_thousand_refreshes_with_producers_coming_and_going_leave_memory_flat)
{
    enum { WARM_UP = 10, ROUNDS = 50, SLACK_BYTES = 16384, SLACK_MAPPINGS = 30 };
    telem_reader *reader = attach(NULL, TELEM_ATTACH_ALL | TELEM_ATTACH_EMPTY);
    size_t mappings = 0;
    long grown = 0;

    for (int round = -WARM_UP; round < ROUNDS; round++) {
        struct support_child *producer = start("app");

        tell(producer, "launch k 3");
        grown += refresh_and_reset_often(reader);
        support_finish(producer);
        grown += refresh_and_reset_often(reader);
        if (round < 0) {
            mappings = count_lines("/proc/self/maps");
            grown = 0;
        }
    }
    cr_assert_leq(grown, SLACK_BYTES, "the heap grew by %ld bytes", grown);
    cr_assert_leq(count_lines("/proc/self/maps"), mappings + SLACK_MAPPINGS);
}

Test(target, a_process_reads_itself_wherever_its_directory_is)
{
    telem_options options = TELEM_OPTIONS_INIT;
    telem_error error;

    start("bystander");
    attach("bystander", 0);
    cr_assert_null(telem_reader_attach_self(&error));
    cr_assert_eq(error.code, -ESRCH);
    unsetenv("TELEM_DIR");
    options.directory = support_scratch("odd name\nhere");
    cr_assert_eq(telem_init("me", &options), 0);
    telem_counter_add(telem_counter_register("steps", NULL), 6);
    telem_reader *reader = telem_reader_attach_self(&error);

    cr_assert_not_null(reader, "%s", error.message);
    EXPECT_EQUAL(counter(take_and_reset(reader, "w"), "steps"), 6);
    EXPECT_EQUAL(telem_reader_process(reader, 0)->state, TELEM_STATE_RUNNING);
    telem_reader_close(reader);
}

Test(target, a_segment_that_the_kernel_lists_twice_counts_once)
{
    telem_counter_add(telem_counter_register("steps", NULL), 6);
    int fd = open(only_file("*.telem"), O_RDWR | O_CLOEXEC);

    cr_assert_neq(mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0), MAP_FAILED);
    telem_reader *reader = telem_reader_attach_self(NULL);

    EXPECT_EQUAL(counter(take_and_reset(reader, "w"), "steps"), 6);
    telem_reader_close(reader);
}

Test(target, an_attached_reader_keeps_reading_a_segment_that_was_unlinked)
{
    struct support_child *producer = start("app");
    telem_reader *reader = attach("app", 0);

    cr_assert_eq(unlink(only_file("*.telem")), 0);
    for (uint64_t i = 1; i <= 3; i++) {
        tell(producer, "launch k %" PRIu64, i);
        refresh(reader);
        EXPECT_EQUAL(telem_snapshot_summary(take_and_reset(reader, "w"))->launch_count, i);
        EXPECT_EQUAL(telem_reader_process(reader, 0)->state, TELEM_STATE_RUNNING);
    }
    crash(producer);
    EXPECT_EQUAL(telem_snapshot_process(take(reader, NULL), 0)->state, TELEM_STATE_DEAD);
}

Test(target, two_processes_that_are_both_pid_1_stay_apart)
{
    if (support_run(SUPPORT_ARGV("unshare", "--pid", "--fork", "true")).status) {
        script_teardown();
        cr_skip_test("may not make a PID namespace");
    }
    for (int i = 0; i < 2; i++) {
        struct support_child *producer = support_spawn(SUPPORT_ARGV(
            "unshare", "--pid", "--kill-child", support_program("reader-producer"), "init"));

        support_read_line(producer);
        tell(producer, "add steps %d", i + 1);
    }
    telem_reader *reader = attach("init", 0);

    for (size_t i = 0; i < 2; i++) {
        const telem_process *process = telem_reader_process(reader, i);

        EXPECT_EQUAL(process->pid, 1);
        EXPECT_EQUAL(process->state, TELEM_STATE_RUNNING);
        EXPECT_EQUAL(counter(take(attach(process->path, 0), NULL), "steps"), i + 1);
    }
    expect_refusal("1", -EINVAL, "several PID namespaces");
}

Test(target, a_directory_on_a_disk_draws_a_warning)
{
    char directory[PATH_MAX];
    struct statfs system;

    start("app");
    cr_assert_null(telem_reader_remark(attach("app", 0), 0));
    snprintf(directory, sizeof(directory), "%s", support_program("segments-XXXXXX"));
    if (statfs(support_program(""), &system) || system.f_type == TMPFS_MAGIC) {
        script_teardown();
        cr_skip_test("the build is on a tmpfs, so there is no disk at hand");
    }
    cr_assert_not_null(mkdtemp(directory));
    setenv("TELEM_DIR", directory, 1);
    struct support_child *producer = start("app");
    const telem_remark *remark = telem_reader_remark(attach("app", 0), 0);
    support_finish(producer);
    rmdir(directory);

    cr_assert(remark && !remark->skipped);
    EXPECT_CONTAINS(remark->message, "is on a disk");
}

Test(target, garbage_collection_spares_the_live_and_the_held)
{
    telem_job *job = telem_job_hold(NULL, "train", NULL);
    struct support_child *live = start("live");
    uint64_t freed_bytes;
    telem_error error;

    cr_assert_not_null(job);
    cr_assert_null(telem_job_hold(NULL, "train", &error));
    cr_assert_eq(error.code, -EBUSY);
    crash(start("crashed"));
    uint64_t used_bytes =
        telem_snapshot_process(take_and_reset(attach("crashed", 0), "w"), 0)->used_bytes;
    setenv("TELEM_JOB", "train", 1);
    support_finish(start("rank"));

    cr_assert_eq(telem_collect_garbage(NULL, &freed_bytes, &error), 1);
    EXPECT_EQUAL(freed_bytes, used_bytes);

    telem_reader *reader = attach("train", 0);

    EXPECT_EQUAL(count_processes(reader), 1);
    start("straggler");
    telem_job_release(job);
    refresh(reader);
    EXPECT_EQUAL(count_processes(reader), 2);
    refresh(reader);
    EXPECT_EQUAL(count_files(), 2); /* its segment, and the folder of the name that was reset */
    expect_only(NULL, live->pid);
    cr_assert_eq(telem_collect_garbage(support_scratch("missing"), NULL, &error), 0);
}
