/* The limits of telem serve that would take minutes to reach from outside. */
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "support/support.h"
#include "web/server.h"

#define KEEP_NS 1000

TestSuite(serve, .init = support_setup, .fini = support_teardown, .timeout = 120);

static struct follower follower_all(void)
{
    telem_error error;
    struct follower follower = {
        .reader = telem_reader_attach(NULL, NULL, TELEM_ATTACH_ALL | TELEM_ATTACH_EMPTY, &error),
        .keep_ns = KEEP_NS,
    };

    cr_assert(follower.reader, "%s", error.message);
    return follower;
}

/* Starts a producer, lets the follower see it, and ends it. */
static pid_t see_one_come_and_go(struct follower *follower)
{
    struct support_child *child = support_spawn(SUPPORT_ARGV(support_program("serve-producer")));
    pid_t pid = child->pid;

    cr_assert_str_eq(support_read_line(child), "ok");
    cr_assert_eq(follower_read(follower, 1), 0);
    cr_assert_eq(support_finish(child).status, 0);
    return pid;
}

static void read_at(struct follower *follower, uint64_t now_ns)
{
    /* The reader itself keeps an ended process for a refresh or two. */
    for (int i = 0; i < 3; i++)
        cr_assert_eq(follower_read(follower, now_ns), 0);
}

Test(serve, an_ended_process_lingers_for_exactly_the_stated_time)
{
    struct follower follower = follower_all();
    const uint64_t times_ns[] = {500, 500 + KEEP_NS - 1, 500 + KEEP_NS};

    see_one_come_and_go(&follower);
    for (size_t i = 0; i < 3; i++) {
        read_at(&follower, times_ns[i]);
        cr_assert_eq(follower.count, i < 2);
        cr_assert(i == 2 || follower.members[0]->process->state == TELEM_STATE_EXITED);
    }
    follower_free(&follower);
}

Test(serve, only_the_newest_of_many_ended_processes_are_kept)
{
    struct follower follower = follower_all();
    pid_t pids[FOLLOWER_MOST_GONE + 3];

    for (size_t i = 0; i < FOLLOWER_MOST_GONE + 3; i++)
        pids[i] = see_one_come_and_go(&follower);
    read_at(&follower, 1);
    cr_assert_eq(follower.count, FOLLOWER_MOST_GONE);
    for (size_t i = 0; i < FOLLOWER_MOST_GONE; i++)
        cr_assert_eq(follower.members[i]->process->pid, (uint32_t)pids[FOLLOWER_MOST_GONE + 2 - i]);
    follower_free(&follower);
}

static void count_steps(struct support_child *child, unsigned steps)
{
    cr_assert_gt(dprintf(fileno(child->in), "counter\tsteps\t%u\t1\t\t\n", steps), 0);
    cr_assert_str_eq(support_read_line(child), "ok");
}

static void read_and_record(struct follower *follower, struct histories *histories)
{
    cr_assert_eq(histories_record(histories, follower, clock_now_ns()), 0);
}

Test(serve, a_read_that_fails_keeps_the_history_and_the_zero_point)
{
    struct support_child *child = support_spawn(SUPPORT_ARGV(support_program("serve-producer")));
    struct follower follower = follower_all();
    struct histories histories = {0};

    cr_assert_str_eq(support_read_line(child), "ok");
    count_steps(child, 100);
    read_and_record(&follower, &histories);
    follower_set_mark(&follower, MARK_ZERO);
    count_steps(child, 20);
    read_and_record(&follower, &histories);

    /* A flag that the reader refuses stands in for a shortage of memory. */
    follower.running_flags = 1U << 31;
    count_steps(child, 3);
    read_and_record(&follower, &histories);
    cr_assert_eq(follower_missing(&follower), 1);
    follower.running_flags = 0;
    read_and_record(&follower, &histories);

    cr_assert_eq(follower.count, 1);
    telem_snapshot *zeroed = members_figures(follower.members, 1, MARK_ZERO, 0);
    const telem_metric *steps = telem_snapshot_find(zeroed, TELEM_KIND_COUNTER, "steps", NULL, 0);
    const struct history *own = member_history(follower.members[0]);
    cr_assert_eq(steps->value, 23);
    cr_assert_eq(history_total(own, period_key(steps), 1, UINT64_MAX).count, 23);
    cr_assert_eq(history_total(&histories.all, period_key(steps), 1, UINT64_MAX).count, 23);
    cr_assert_eq(follower_missing(&follower), 0);
    cr_assert_eq(support_finish(child).status, 0);
    telem_snapshot_free(zeroed);
    histories_free(&histories);
    follower_free(&follower);
}

Test(serve, an_idle_connection_is_closed)
{
    struct server server = {.site.follower = follower_all(), .idle_seconds = 1};
    struct sockaddr_storage address;
    socklen_t size = sizeof address;
    int client = socket(AF_INET, SOCK_STREAM, 0);
    char byte;

    cr_assert(listener_open(&server.listener, "127.0.0.1:0") && server_start(&server));
    cr_assert_eq(getsockname(server.listener.fd, (struct sockaddr *)&address, &size), 0);
    cr_assert_eq(connect(client, (struct sockaddr *)&address, size), 0);
    cr_assert_eq(write(client, "GET /met", 8), 8);
    SUPPORT_WAIT_UNTIL(recv(client, &byte, 1, MSG_DONTWAIT) == 0);
    close(client);
    server_stop(&server);
    site_free(&server.site);
}

Test(serve, off_loopback_any_host_is_answered)
{
    struct listener listener = {.loopback = true, .host = "workstation"};

    cr_assert(listener_answers_to(&listener, "workstation:9753"));
    cr_assert_not(listener_answers_to(&listener, "node1:9753"));
    listener.loopback = false;
    cr_assert(listener_answers_to(&listener, "node1:9753"));
}
