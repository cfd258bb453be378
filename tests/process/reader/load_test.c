/* Reading while eight threads record at full speed, and reading hundreds of processes. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "script.h"
#include "storm.h"

READER_SUITE(load);

enum { RESETS_EACH = 20 };

struct tally {
    uint64_t adds;
    uint64_t samples;
    uint64_t bucketed;
    uint64_t launches;
    uint64_t sequences; /* a bit for each window_sequence seen */
    telem_error error;
};

static const char *find_fault(const telem_snapshot *snapshot, const telem_metric *seven,
                              const telem_metric *kernel)
{
    const telem_summary *summary = telem_snapshot_summary(snapshot);
    const telem_launch_record *launch;

    if (seven->total_ns != 7 * seven->count || kernel->total_ns != 7 * kernel->count)
        return "a total is out of step with its count";
    if (summary->launch_count > kernel->count ||
        summary->launch_count + summary->dropped_launches != kernel->count)
        return "kept and dropped launches are not those recorded";
    for (size_t i = 0; (launch = telem_snapshot_launch(snapshot, i)); i++) {
        if (launch->shape_count != 3 || launch->duration_ns != 7 ||
            launch->shape[2].value !=
                storm_checksum(launch->shape[0].value, launch->shape[1].value))
            return "a launch is torn";
        if (i && launch->time_ns < telem_snapshot_launch(snapshot, i - 1)->time_ns)
            return "launches are out of order";
    }
    return NULL;
}

/* Makes no assertion, so that any thread may call it. */
static bool add_window(struct tally *tally, const telem_snapshot *snapshot)
{
    const telem_metric *adds = telem_snapshot_find(snapshot, TELEM_KIND_COUNTER, "adds", NULL, 0);
    const telem_metric *seven = telem_snapshot_find(snapshot, TELEM_KIND_TIMER, "seven", NULL, 0);
    const telem_metric *kernel = telem_snapshot_find_kernel(snapshot, "checked", NULL);
    const char *fault =
        adds && seven && kernel ? find_fault(snapshot, seven, kernel) : "no metrics";

    if (fault) {
        snprintf(tally->error.message, sizeof(tally->error.message), "%s", fault);
        return false;
    }
    tally->adds += adds->value;
    tally->samples += seven->count;
    tally->bucketed += seven->bucket_count ? seven->buckets[0].count : 0;
    tally->launches += kernel->count;
    tally->sequences |= UINT64_C(1) << telem_snapshot_process(snapshot, 0)->window_sequence % 64;
    return true;
}

static void *reset_repeatedly(void *context)
{
    struct tally *tally = context;
    telem_reader *reader = telem_reader_attach(NULL, "app", 0, &tally->error);
    bool fine = reader != NULL;

    for (int i = 0; fine && i < RESETS_EACH; i++) {
        telem_snapshot *snapshot =
            telem_snapshot_take(reader, "w", TELEM_TAKE_FOR_RESET, &tally->error);

        fine = snapshot && telem_snapshot_commit(snapshot, &tally->error) == 0 &&
               add_window(tally, snapshot);
        telem_snapshot_free(snapshot);
    }
    telem_reader_close(reader);
    return NULL;
}

static bool storm_has_begun(telem_reader *reader)
{
    telem_snapshot *snapshot = telem_snapshot_take(reader, NULL, TELEM_TAKE_FIGURES_ONLY, NULL);
    bool begun = snapshot && telem_snapshot_find_kernel(snapshot, "checked", NULL);

    telem_snapshot_free(snapshot);
    return begun;
}

Test(load, racing_resetters_share_out_every_increment)
{
    struct support_child *producer = start("app");
    telem_reader *reader = attach("app", 0);
    struct tally tallies[2] = {0};
    pthread_t threads[2];

    tell(producer, "storm - 100000");
    SUPPORT_WAIT_UNTIL(storm_has_begun(reader));
    for (int i = 0; i < 2; i++)
        cr_assert_eq(pthread_create(&threads[i], NULL, reset_repeatedly, &tallies[i]), 0);
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    fputs("calm\n", producer->in);
    uint64_t rounds = strtoull(support_read_line(producer), NULL, 10);
    add_window(&tallies[0], take(reader, "w"));

    cr_assert_str_eq(tallies[0].error.message, "");
    cr_assert_str_eq(tallies[1].error.message, "");
    cr_assert_geq(rounds, STORM_THREADS * 100000);
    EXPECT_EQUAL(tallies[0].adds + tallies[1].adds, rounds * STORM_AMOUNT);
    EXPECT_EQUAL(tallies[0].samples + tallies[1].samples, rounds);
    EXPECT_EQUAL(tallies[0].bucketed + tallies[1].bucketed, rounds);
    EXPECT_EQUAL(tallies[0].launches + tallies[1].launches, rounds);
    EXPECT_EQUAL(tallies[0].sequences ^ tallies[1].sequences, (UINT64_C(2) << 2 * RESETS_EACH) - 1);
}

static void expect_whole(telem_reader *reader, telem_state state)
{
    const telem_snapshot *snapshot = take(reader, NULL);
    struct tally tally = {0};

    cr_assert(add_window(&tally, snapshot), "%s", tally.error.message);
    EXPECT_EQUAL(telem_snapshot_process(snapshot, 0)->state, state);
}

Test(load, a_producer_stopped_or_killed_in_mid_update_is_read_whole_and_a_zombie_is_dead)
{
    struct support_child *producer = start("app");
    telem_reader *reader = attach("app", 0);
    siginfo_t info;

    tell(producer, "storm - 0");
    SUPPORT_WAIT_UNTIL(storm_has_begun(reader));
    for (int i = 0; i < 10; i++) {
        kill(producer->pid, SIGSTOP);
        cr_assert_eq(waitid(P_PID, (id_t)producer->pid, &info, WSTOPPED), 0);
        expect_whole(reader, TELEM_STATE_RUNNING);
        kill(producer->pid, SIGCONT);
        expect_whole(reader, TELEM_STATE_RUNNING);
    }
    kill(producer->pid, SIGKILL);
    cr_assert_eq(waitid(P_PID, (id_t)producer->pid, &info, WEXITED | WNOWAIT), 0);
    expect_whole(reader, TELEM_STATE_DEAD);
    expect_whole(attach("app", 0), TELEM_STATE_DEAD);
}

Test(load, more_processes_than_descriptors_are_summed_and_reset)
{
    enum { CHILDREN = 300, DESCRIPTORS = 128 };
    struct rlimit limit;
    telem_error error;

    setenv("TELEM_JOB", "wide", 1);
    struct support_child *parent = start("rank");
    tell(parent, "fork steps %d", CHILDREN);
    cr_assert_eq(getrlimit(RLIMIT_NOFILE, &limit), 0);
    cr_assert_eq(setrlimit(RLIMIT_NOFILE, &(struct rlimit){DESCRIPTORS, limit.rlim_max}), 0);
    telem_reader *reader = attach("wide", 0);

    EXPECT_EQUAL(count_processes(reader), CHILDREN + 1);
    EXPECT_EQUAL(telem_reader_process(reader, CHILDREN)->state, TELEM_STATE_RUNNING);
    telem_snapshot *held = telem_snapshot_take(reader, "w", TELEM_TAKE_FOR_RESET, &error);
    cr_assert_not_null(held, "%s", error.message);
    telem_snapshot_free(held);
    EXPECT_EQUAL(counter(take_and_reset(reader, "w"), "steps"), CHILDREN * (CHILDREN + 1) / 2);
    tell(parent, "add steps 5");
    EXPECT_EQUAL(counter(take_and_reset(reader, "w"), "steps"), 5);
    support_finish(parent);
    SUPPORT_WAIT_UNTIL(telem_reader_refresh(reader, NULL) == 0 &&
                       telem_reader_process(reader, CHILDREN)->state == TELEM_STATE_DEAD);
    cr_assert_eq(setrlimit(RLIMIT_NOFILE, &limit), 0);
}
