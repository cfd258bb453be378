#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "cli/attach.h"
#include "cli/command.h"
#include "cli/interrupt.h"
#include "cli/output.h"
#include "snapshot/snapshot.h"
#include "watch/action.h"
#include "watch/copies.h"
#include "watch/intervals.h"
#include "watch/print.h"

enum { GO_ON = -1, DEFAULT_KEEP = 20 };

struct watch {
    const char *target; /* empty: every process */
    const char *folder;
    char *const *command;
    uint64_t every_ns;
    uint64_t keep;
    bool once;

    struct budget rules;
    struct rule_state *states; /* one for each rule */
    pid_t *children;           /* likewise */
    struct intervals intervals;
    telem_error trouble; /* the last, which is not said again */
};

/* A log on a full disk is no reason to stop, but one that nobody reads any more is. */
static bool print(struct text *out)
{
    struct pollfd log = {.fd = STDOUT_FILENO};

    return !out->length || output_print(out) == STATUS_OK || poll(&log, 1, 0) == 0;
}

/* The copy comes first, while the rings still hold what led up to the breach. */
static int report(struct watch *watch, const telem_snapshot *interval, bool breach)
{
    struct style style = style_of(STDOUT_FILENO);
    struct text file = {0};
    struct text out = {0};
    bool saved = breach && watch->folder &&
                 copies_save(watch->folder, watch->keep, watch->intervals.follower.reader, &file);

    for (size_t i = 0; i < watch->rules.rule_count; i++)
        watch_print_change(&out, &style, &watch->states[i], interval);
    if (breach) {
        struct verdicts verdicts = intervals_verdicts(&watch->intervals);

        text_add_char(&out, '\n');
        snapshot_text_with(&out, interval, &(struct snapshot_extras){.verdicts = &verdicts},
                           &style);
        text_add_char(&out, '\n');
        verdicts_free(&verdicts);
    }
    if (saved) {
        watch_print_event(&out, &style, COLOUR_NONE, "saved");
        style_add(&out, &style, COLOUR_NONE, "%s", file.data);
        text_add_char(&out, '\n');
    }

    bool printed = print(&out);
    for (size_t i = 0; watch->command && i < watch->rules.rule_count; i++) {
        if (watch->states[i].change == CHANGE_BREACH)
            action_start(&watch->children[i], watch->command, &watch->states[i].ruling,
                         text_string(&file), watch->target);
        else
            action_reap(&watch->children[i], watch->command[0], false);
    }
    text_free(&file);
    return breach && watch->once ? STATUS_CHECK_FAILED : printed ? GO_ON : STATUS_ERROR;
}

static uint64_t stalled_ns(const struct watch *watch)
{
    struct verdicts verdicts = intervals_verdicts(&watch->intervals);
    uint64_t longest_ns = verdicts_stalled_ns(&verdicts);

    verdicts_free(&verdicts);
    return longest_ns;
}

/* Takes the snapshot over. */
static int judge(struct watch *watch, telem_snapshot *snapshot)
{
    struct sample interval = sample_of(snapshot);
    char cause[CAUSE_SIZE];
    bool breach = false;
    int status = GO_ON;

    interval.is_interval = true;
    if (budget_asks_for_stall(&watch->rules))
        interval.stalled_ns = stalled_ns(watch);
    sample_set_ranks(&interval, watch->intervals.ranks);
    for (size_t i = 0; status == GO_ON && i < watch->rules.rule_count; i++) {
        const struct rule *rule = &watch->rules.rules[i];

        if (!rule_state_update(&watch->states[i], rule, &interval, watch->intervals.whole, cause))
            status = fail("%s:%zu: %s", watch->rules.name, rule->line, cause);
        breach |= watch->states[i].change == CHANGE_BREACH;
    }
    if (status == GO_ON)
        status = report(watch, snapshot, breach);
    sample_release(&interval);
    return status;
}

/* A PID or a path means one process. A name or a job can come back. */
static bool has_ended_for_good(const struct watch *watch)
{
    const char *target = watch->target;
    const telem_process *process = telem_reader_process(watch->intervals.follower.reader, 0);

    if (watch->intervals.running || !process || process->folded)
        return false;
    return strncmp(target, "pid:", 4) == 0 || strstr(target, process->id) ||
           (!target[strspn(target, "0123456789")] && strtoull(target, NULL, 10) == process->pid);
}

static int look(struct watch *watch)
{
    bool first = !watch->intervals.started;
    bool was_running = watch->intervals.running;
    const char *target = *watch->target ? watch->target : "every process";
    telem_snapshot *interval;
    telem_error error;

    if (intervals_cut(&watch->intervals, &interval, &error) != 0) {
        if (strcmp(error.message, watch->trouble.message) != 0)
            fail("%s", error.message);
        watch->trouble = error;
        return GO_ON;
    }
    watch->trouble = (telem_error){0};
    if (watch->intervals.running && !was_running)
        remark("watching %s", target);

    int status = interval ? judge(watch, interval) : GO_ON;
    if (status != GO_ON)
        return status;
    if (has_ended_for_good(watch)) {
        remark("%s has ended", target);
        return STATUS_OK;
    }
    if (!watch->intervals.running && (first || was_running))
        remark("waiting for %s to start", *watch->target ? target : "a process");
    return GO_ON;
}

static int keep_watch(struct watch *watch)
{
    uint64_t due_ns = clock_now_ns();
    int status;

    interrupt_catch();
    while ((status = look(watch)) == GO_ON) {
        /* An interval that a slow save cut short would fall below lower limits. */
        due_ns += watch->every_ns;
        if (due_ns < clock_now_ns() + watch->every_ns / 2)
            due_ns = clock_now_ns() + watch->every_ns;
        if (!interrupt_sleep_until(due_ns))
            return STATUS_OK;
    }
    for (size_t i = 0; watch->command && i < watch->rules.rule_count; i++)
        action_reap(&watch->children[i], watch->command[0], true);
    return status;
}

static bool read_rules(struct budget *rules, const char *path)
{
    telem_error error;

    if (!budget_read(rules, path, &error))
        return !fail("%s", error.message);
    for (const struct rule *rule = rules->rules; rule < rules->rules + rules->rule_count; rule++) {
        if (figure_is_of_run(&rule->terms[0]) ||
            figure_is_of_run(&rule->terms[rule->term_count - 1]))
            return !fail("%s:%zu: an interval has no wall time, CPU time or peak memory; hold a "
                         "run to this rule with 'telem check'",
                         rules->name, rule->line);
    }
    return true;
}

static bool is_folder(const char *target)
{
    struct stat file;

    return stat(target, &file) == 0 && S_ISDIR(file.st_mode);
}

static bool attach(struct watch *watch, const struct arguments *arguments)
{
    unsigned flags =
        TELEM_ATTACH_ALL | TELEM_ATTACH_EMPTY | TELEM_ATTACH_FOLLOW | TELEM_ATTACH_AWAIT;
    telem_reader *reader = attach_ranked(arguments, arguments->operands[1], flags);
    const telem_process *process = reader ? telem_reader_process(reader, 0) : NULL;

    watch->intervals = intervals_of(reader);
    watch->intervals.by_rank = budget_is_by_rank(&watch->rules);
    if (process && process->saved && !is_folder(watch->target))
        return !fail("%s is a saved copy, in which nothing happens; use 'telem check'",
                     watch->target);
    return reader != NULL;
}

static int run(const struct arguments *arguments)
{
    struct watch watch = {
        .target = arguments->operands[1] ? arguments->operands[1] : "",
        .folder = option_value(arguments, "save"),
        .command = arguments->program,
        .every_ns = NS_PER_SECOND,
        .keep = DEFAULT_KEEP,
        .once = option_given(arguments, "once"),
    };
    int status = STATUS_ERROR;

    if (option_duration(arguments, "every", &watch.every_ns) &&
        option_integer(arguments, "keep", 1, UINT32_MAX, &watch.keep) &&
        read_rules(&watch.rules, arguments->operands[0]) &&
        (!watch.command || action_check(watch.command[0])) && attach(&watch, arguments) &&
        (!watch.folder || copies_prepare(watch.folder))) {
        watch.states = memory_zeroed(watch.rules.rule_count, sizeof(*watch.states));
        watch.children = memory_zeroed(watch.rules.rule_count, sizeof(*watch.children));
        status = keep_watch(&watch);
    }
    free(watch.states);
    free(watch.children);
    intervals_release(&watch.intervals);
    budget_release(&watch.rules);
    return status;
}

const struct command command_watch = {
    .name = "watch",
    .summary = "hold a running program to rules, and keep the evidence",
    .usage = "RULES [TARGET] [OPTION]... [-- COMMAND [ARGUMENT]...]",
    .description =
        "Judges the file RULES, in the language of 'telem check', on each interval of TARGET, or "
        "of every process. On a breach it saves TARGET with its rings, prints the rule and the "
        "interval's figures, and runs COMMAND, which finds the rule in TELEM_WATCH_RULE and the "
        "saved copy in TELEM_WATCH_FILE. A breach is reported when it begins and when it clears. "
        "The rule 'stalled() == 0' catches a hang in any program.\n"
        "It resets no window, waits for a TARGET that has yet to start, and follows restarts until "
        "it is interrupted.",
    .options =
        (const struct command_option[]){
            {"every", 0, "DURATION",
             "the length of an interval; default: 1s; for a folder, at least one renewal"},
            {"save", 0, "DIR", "where a breach leaves a saved copy; made if missing"},
            {"keep", 0, "N", "keep the newest N copies in DIR; default: 20"},
            {"once", 0, NULL, "exit with status 1 after the first breach"},
            {0},
        },
    .examples =
        (const struct command_example[]){
            {"telem watch rules.txt job:nightly --save evidence",
             "Keep what led up to each hang or spike."},
            {"telem watch rules.txt trainer --once -- ./page-me.sh", "Raise the alarm once."},
            {0},
        },
    .min_operands = 1,
    .max_operands = 2,
    .takes_program = true,
    .takes_rank = true,
    .judges_stalls = true,
    .run = run,
};
