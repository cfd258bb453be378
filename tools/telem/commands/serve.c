/* telem serve: the web dashboard and /metrics. */
#include <string.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "cli/attach.h"
#include "cli/command.h"
#include "cli/interrupt.h"
#include "cli/output.h"
#include "prometheus/prometheus.h"
#include "web/server.h"

#define DEFAULT_ADDRESS "127.0.0.1:9753"
#define DEFAULT_LINGER_NS (300 * NS_PER_SECOND)
#define ATTACH_FLAGS (TELEM_ATTACH_ALL | TELEM_ATTACH_EMPTY)
#define HISTORY_NS (NS_PER_SECOND * 3 * 3600)
#define HISTORY_BYTES ((size_t)192 << 20)

static bool announce(const struct server *server, const char *target)
{
    struct text line = {0};

    if (!server->listener.loopback)
        remark("%s has no password: whoever can reach it can read every figure and name",
               server->listener.url);
    if (target && !telem_reader_process(server->site.follower.reader, 0))
        remark("no process matches '%s' yet; it will be shown once it starts", target);
    text_format(&line, "%s\n", server->listener.url);
    bool written = output_all(NULL, &line);
    text_free(&line);
    return written;
}

static bool serve_until_interrupted(struct server *server, const char *address, const char *target)
{
    /* Requests wait in the socket's queue, so the address is good as soon as it is printed. */
    interrupt_catch();
    site_refresh(&server->site);
    if (!listener_open(&server->listener, address) || !announce(server, target) ||
        !server_start(server))
        return false;
    /* The first period is short, so that there are rates at once. */
    uint64_t due_ns = clock_now_ns() + NS_PER_SECOND / 4;
    while (interrupt_sleep_until(due_ns))
        due_ns = site_refresh(&server->site);
    server_stop(server);
    return true;
}

static int run(const struct arguments *arguments)
{
    const char *address = option_value(arguments, "listen");
    const char *target = arguments->operands[0];
    struct server server = {
        .site = {.follower.ended_flags = TELEM_TAKE_NO_EVENTS,
                 .histories = {.keep_ns = HISTORY_NS, .most_bytes = HISTORY_BYTES},
                 .linger_ns = DEFAULT_LINGER_NS,
                 .max_series = PROMETHEUS_DEFAULT_MAX_SERIES,
                 .figures_lock = PTHREAD_MUTEX_INITIALIZER,
                 .rings_lock = PTHREAD_MUTEX_INITIALIZER},
        .idle_seconds = SERVER_IDLE_SECONDS,
        .all_users = option_given(arguments, "all-users"),
    };
    struct rlimit files;

    if (!option_duration(arguments, "linger", &server.site.linger_ns) ||
        !option_choices(arguments, "by", &server.site.by) ||
        !option_integer(arguments, "max-series", 1, INT32_MAX, &server.site.max_series))
        return STATUS_ERROR;
    server.site.by = prometheus_choices(server.site.by);
    server.site.follower.keep_ns =
        server.site.linger_ns > HISTORY_NS ? server.site.linger_ns : HISTORY_NS;
    memory_retain_freed();
    /* Only with select() does libmicrohttpd let connections past the limit wait. */
    if (getrlimit(RLIMIT_NOFILE, &files) == 0 && files.rlim_cur > FD_SETSIZE)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){FD_SETSIZE, files.rlim_max});
    bool is_piped = target && strcmp(target, "-") == 0 && !isatty(STDIN_FILENO);

    if (is_piped && !attach_keep_input())
        return STATUS_ERROR;
    server.site.follower.reader =
        attach_ranked(arguments, target, ATTACH_FLAGS | TELEM_ATTACH_FOLLOW | TELEM_ATTACH_AWAIT);
    if (!server.site.follower.reader)
        return STATUS_ERROR;
    if (is_piped)
        lseek(STDIN_FILENO, 0, SEEK_SET);
    server.site.rings = attach_ranked(arguments, target, ATTACH_FLAGS);
    bool served = server.site.rings &&
                  serve_until_interrupted(&server, address ? address : DEFAULT_ADDRESS, target);
    site_free(&server.site);
    return served ? STATUS_OK : STATUS_ERROR;
}

const struct command command_serve = {
    .name = "serve",
    .summary = "serve a web dashboard, and /metrics for Prometheus",
    .usage = "[TARGET] [OPTION]...",
    .description =
        "Prints its address and serves until it is interrupted: a live dashboard at /, and each "
        "process's lifetime figures at /metrics. With no TARGET it shows every process. It follows "
        "processes as they start, end and restart, keeps three hours of their history, and no "
        "reset affects it.\n"
        "It can change nothing, and has no password. On loopback it answers only its own user and "
        "root. From another machine, reach it through ssh -L, or let it listen on a network that "
        "you trust.",
    .options =
        (const struct command_option[]){
            {"listen", 0, "HOST:PORT",
             "where to listen; port 0 takes a free one (default " DEFAULT_ADDRESS ")"},
            {"all-users", 0, NULL, "on loopback, answer the other users of this machine too"},
            {"linger", 0, "DURATION", "how long an ended process stays in /metrics (default 300s)"},
            {"max-series", 0, "N", "the most series of metrics in one scrape (default 100000)"},
            {PROMETHEUS_BY_OPTION},
            {0},
        },
    .examples =
        (const struct command_example[]){
            {"telem serve", "Show every process at http://" DEFAULT_ADDRESS "/."},
            {"telem serve trainer --listen 0.0.0.0:9753",
             "Let Prometheus on another machine scrape the processes named trainer."},
            {0},
        },
    .max_operands = 1,
    .takes_rank = true,
    .judges_stalls = true,
    .run = run,
};
