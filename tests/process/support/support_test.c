#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "support/support.h"

TestSuite(support, .init = support_setup, .fini = support_teardown, .timeout = 60);

Test(support, run_keeps_the_status_and_both_streams_apart)
{
    struct support_result result =
        support_run(SUPPORT_ARGV("sh", "-c", "printf %s \"$TELEM_DIR\"; printf oops >&2; exit 3"));

    cr_assert_eq(result.status, 3);
    cr_assert_str_eq(result.out, support_dir());
    cr_assert_str_eq(result.err, "oops");
}

Test(support, a_child_answers_and_its_signal_shows)
{
    struct support_child *child = support_spawn(SUPPORT_ARGV("cat"));

    fputs("hello\n", child->in);
    cr_assert_str_eq(support_read_line(child), "hello");
    kill(child->pid, SIGKILL);
    cr_assert_eq(support_finish(child).status, 128 + SIGKILL);
}

Test(support, a_small_tmpfs_fills_up)
{
    support_small_tmpfs(65536);
    struct support_result result =
        support_run(SUPPORT_ARGV("sh", "-c", "head -c 70000 /dev/zero >\"$TELEM_DIR/file\""));

    cr_assert_neq(result.status, 0);
}
