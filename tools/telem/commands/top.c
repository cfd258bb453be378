#include "base/clock.h"
#include "cli/attach.h"
#include "cli/command.h"
#include "cli/interrupt.h"
#include "cli/output.h"
#include "text/names.h"
#include "top/terminal.h"
#include "top/view.h"

/* The first interval is at most this long, so that there are rates at once. */
#define FIRST_INTERVAL_NS (NS_PER_SECOND / 4)
/* A process whose segment has gone stays listed for a while, or its end would go unnoticed. */
#define LINGER_NS (10 * NS_PER_SECOND)

static uint64_t next_refresh_ns(const struct view *view, uint64_t refreshes)
{
    bool hurry = refreshes == 0 && view->interval_ns > FIRST_INTERVAL_NS;
    uint64_t wait_ns = hurry ? FIRST_INTERVAL_NS : view->interval_ns;

    return view->paused || wait_ns > UINT64_MAX - view->follower.read_ns
               ? UINT64_MAX
               : view->follower.read_ns + wait_ns;
}

static void say_if_new(const char *message, const struct text *said, struct text *saying)
{
    if (!message)
        return;
    if (!strstr(text_string(said), message))
        remark("%s", message);
    text_add(saying, message);
}

/* `said` holds what the refresh before had to say, which is not repeated. */
static void print_new_remarks(const struct follower *follower, struct text *said)
{
    struct text saying = {0};
    const telem_remark *next;

    for (size_t i = 0; (next = telem_reader_remark(follower->reader, i)); i++)
        say_if_new(next->message, said, &saying);
    say_if_new(follower->failure.code ? follower->failure.message : NULL, said, &saying);
    text_free(said);
    *said = saying;
}

static int print_frames(struct view *view, uint64_t count)
{
    struct text text = {0};
    struct text said = {0};
    struct output output;
    bool written = output_open(&output, NULL);

    interrupt_catch();
    for (size_t i = 0; telem_reader_remark(view->follower.reader, i); i++)
        text_add(&said, telem_reader_remark(view->follower.reader, i)->message);
    for (uint64_t done = 0;
         written && done < count && interrupt_sleep_until(next_refresh_ns(view, done)); done++) {
        view_refresh(view);
        print_new_remarks(&view->follower, &said);
        frame_plain(&text, view);
        written = output_write(&output, &text);
    }
    text_free(&text);
    text_free(&said);
    return output_close(&output) && !view->follower.failure.code ? STATUS_OK : STATUS_ERROR;
}

static bool handle_keys(struct view *view, size_t page)
{
    for (int key = terminal_key(); key != TERMINAL_NO_KEY; key = terminal_key())
        if (!keys_press(view, key, page))
            return false;
    return true;
}

static int show_frames(struct view *view, uint64_t count)
{
    struct text text = {0};

    if (!terminal_open())
        return STATUS_ERROR;
    for (uint64_t done = 0; done < count;) {
        size_t width;
        size_t height;
        size_t page;

        terminal_size(&width, &height);
        text_clear(&text);
        page = frame_screen(&text, view, width, height);
        terminal_draw(text_string(&text));
        if (!terminal_wait(next_refresh_ns(view, done)) || !handle_keys(view, page))
            break;
        if (clock_now_ns() >= next_refresh_ns(view, done)) {
            view_refresh(view);
            done++;
        }
    }
    terminal_close();
    text_free(&text);
    return STATUS_OK;
}

static int top(const struct arguments *arguments)
{
    struct view view = {.follower.keep_ns = LINGER_NS,
                        .choice.rank = TELEM_UNKNOWN,
                        .arrangement.spell = name_metric,
                        .target = arguments->operands[0],
                        .interval_ns = NS_PER_SECOND};
    uint64_t count = UINT64_MAX;
    int sort = SORT_TIME;
    int status;

    if (!option_duration(arguments, "interval", &view.interval_ns) ||
        !option_integer(arguments, "count", 1, UINT64_MAX, &count) ||
        !option_choice(arguments, "sort", &sort))
        return STATUS_ERROR;

    unsigned flags = TELEM_ATTACH_FOLLOW | (view.target ? 0 : TELEM_ATTACH_ALL);
    /* A job's first copy comes some time after its folder. */
    if (!view.target || attach_is_folder(view.target))
        flags |= TELEM_ATTACH_EMPTY;
    view.follower.reader = attach_ranked(arguments, view.target, flags);
    if (!view.follower.reader)
        return STATUS_ERROR;
    view.arrangement.sort = (enum sort)sort;
    view.choice.ended_runs = option_given(arguments, "ended");
    if (option_given(arguments, "filter"))
        text_add(&view.filter, option_value(arguments, "filter"));
    view_refresh(&view);
    status =
        option_given(arguments, "batch") ? print_frames(&view, count) : show_frames(&view, count);
    view_free(&view);
    return status;
}

const struct command command_top = {
    .name = "top",
    .summary = "watch processes live in the terminal",
    .usage = "[TARGET] [OPTION]...",
    .description =
        "Lists the processes with their state and last activity, and shows the counters, gauges, "
        "timers, kernels, latest launches and the tree of spans of one of them or of all summed. "
        "With no "
        "TARGET it shows every process. It follows them as they start, end and restart, and no "
        "reset moves it.\nPress ? for the keys, and q to quit.",
    .options =
        (const struct command_option[]){
            {"batch", 'b', NULL, "print frames as plain text"},
            {"interval", 'i', "DURATION", "the time between refreshes (default 1s)"},
            {"count", 'n', "N", "stop after N refreshes"},
            {"sort", 0, SORT_CHOICES, "the order of the rows (default time)"},
            {"filter", 0, "TEXT", "show only names that contain TEXT, or match it as a glob"},
            {"ended", 0, NULL, "also show the processes of runs that have ended"},
            {0},
        },
    .examples =
        (const struct command_example[]){
            {"telem top", "Watch every process."},
            {"telem top trainer --batch --interval 10s >> top.log", "Log a frame every 10 s."},
            {0},
        },
    .max_operands = 1,
    .takes_rank = true,
    .judges_stalls = true,
    .run = top,
};
