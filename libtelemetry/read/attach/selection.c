#include "selection.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../base/error.h"
#include "../metric/metric.h"
#include "maps.h"

enum { MOST_LISTED = 6, LISTING_BYTES = 640 };

static const char *const prefixes[] = {"pid:", "job:", "name:"};

/* The PID that `text` spells, or 0. */
static uint32_t parse_pid(const char *text)
{
    if (text[strspn(text, "0123456789")])
        return 0;

    unsigned long long pid = strtoull(text, NULL, 10);
    return pid <= UINT32_MAX ? (uint32_t)pid : 0;
}

static enum target_kind kind_by_prefix(const char *target)
{
    for (enum target_kind kind = TARGET_PID; kind <= TARGET_NAME; kind++) {
        if (strncmp(target, prefixes[kind], strlen(prefixes[kind])) == 0)
            return kind;
    }
    return TARGET_WORD;
}

bool selection_has_prefix(const char *target)
{
    return kind_by_prefix(target) != TARGET_WORD;
}

int selection_parse(struct selection *selection, const char *target, unsigned flags,
                    telem_error *error)
{
    const char *text = target;

    selection->rank = TELEM_UNKNOWN;
    if (!target) {
        selection->kind = flags & TELEM_ATTACH_ALL ? TARGET_ALL : TARGET_ONLY;
        return 0;
    }
    selection->kind = kind_by_prefix(target);
    if (selection->kind != TARGET_WORD)
        text += strlen(prefixes[selection->kind]);
    if (!*text || (selection->kind == TARGET_PID && !parse_pid(text)))
        return FAIL(error, -EINVAL, "'%.200s' is no target; give a PID, a name, a job or a path",
                    target);
    selection->text = strdup(text);
    return selection->text ? 0 : fail_memory(error);
}

bool selection_may_mean(const struct selection *selection, const struct shm_file *file)
{
    if (selection->kind == TARGET_JOB || selection->kind == TARGET_NONE)
        return false;
    return selection->kind != TARGET_PID || file->pid == parse_pid(selection->text);
}

static bool is_running(const struct segment *segment)
{
    return segment->process.state == TELEM_STATE_RUNNING;
}

static bool matches(const struct selection *selection, enum target_kind kind,
                    const struct segment *segment)
{
    if (segment->superseded || (segment->unlinked && !is_running(segment)))
        return false;
    if (segment->saved_as.is_outdated)
        return false;
    if (segment->process.folded && kind != TARGET_JOB && kind != TARGET_ALL && kind != TARGET_FILE)
        return false;
    if (selection->rank != TELEM_UNKNOWN && segment->process.rank != selection->rank)
        return false;
    if (kind == TARGET_PID)
        return segment->process.pid && segment->process.pid == parse_pid(selection->text);
    if (kind == TARGET_JOB)
        return text_compare(segment->process.job, selection->text) == 0;
    return kind != TARGET_NAME || text_compare(segment->process.name, selection->text) == 0;
}

/* Notes in `wanted` what the target would mean as a `kind`, and returns how many. */
static size_t choose(const struct selection *selection, enum target_kind kind,
                     struct segment *const *segments, size_t count)
{
    bool ended_too = kind == TARGET_JOB || kind == TARGET_ALL || kind == TARGET_FILE;
    struct segment *latest_ended = NULL;
    size_t chosen = 0;

    for (size_t i = 0; i < count; i++) {
        struct segment *segment = segments[i];
        bool match = matches(selection, kind, segment);

        segment->wanted = match && (ended_too || is_running(segment) || segment->is_new);
        chosen += segment->wanted;
        /* When a process ends and takes its segment along, an older one must not come back. */
        if (match &&
            (segment->listed || segment->process.start_unix_ns >= selection->newest_start_ns))
            latest_ended = segment;
    }
    if (chosen || !latest_ended)
        return chosen;
    latest_ended->wanted = true;
    return 1;
}

/* Lists the segments that are running, or else those that have ended. */
static void list_candidates(char *out, struct segment *const *segments, size_t count, bool by_path)
{
    bool running = false;
    size_t listed = 0;
    int length = 0;

    for (size_t i = 0; i < count; i++)
        running |= is_running(segments[i]);
    *out = '\0';
    for (size_t i = 0; i < count; i++) {
        const telem_process *process = &segments[i]->process;

        if (process->folded ||
            (by_path ? !segments[i]->wanted : is_running(segments[i]) != running))
            continue;
        if (listed++ >= MOST_LISTED || length >= LISTING_BYTES)
            continue;
        length +=
            snprintf(out + length, (size_t)(LISTING_BYTES - length), "%s%.*s (pid %u)",
                     listed > 1 ? ", "
                     : running  ? "running: "
                                : "ended: ",
                     by_path ? 280 : 64, by_path ? process->path : process->name, process->pid);
    }
    if (listed > MOST_LISTED && length < LISTING_BYTES)
        snprintf(out + length, (size_t)(LISTING_BYTES - length), " and %zu more",
                 listed - MOST_LISTED);
}

/* Readings of a word that come to the same processes are no ambiguity. */
static bool mean_the_same(const struct selection *selection, enum target_kind first,
                          enum target_kind second, struct segment *const *segments, size_t count)
{
    size_t chosen = choose(selection, first, segments, count);

    for (size_t i = 0; i < count; i++)
        segments[i]->wanted_before = segments[i]->wanted;
    if (choose(selection, second, segments, count) != chosen)
        return false;
    for (size_t i = 0; i < count; i++) {
        if (segments[i]->wanted != segments[i]->wanted_before)
            return false;
    }
    return true;
}

static int settle_word(struct selection *selection, struct segment *const *segments, size_t count,
                       telem_error *error)
{
    enum target_kind found = TARGET_WORD;
    const char *text = selection->text;

    for (enum target_kind kind = TARGET_PID; kind <= TARGET_NAME; kind++) {
        if (!choose(selection, kind, segments, count))
            continue;
        if (found == TARGET_WORD)
            found = kind;
        else if (!mean_the_same(selection, found, kind, segments, count))
            return FAIL(error, -EINVAL, "'%.200s' is ambiguous; write %s%.200s or %s%.200s", text,
                        prefixes[found], text, prefixes[kind], text);
    }
    selection->kind = found;
    return 0;
}

/* The job of all that run or, if none does, of all that have ended. NULL if they share none. */
static const char *find_common_job(struct segment *const *segments, size_t count, bool any_runs)
{
    const char *common = NULL;

    for (size_t i = 0; i < count; i++) {
        const char *job = segments[i]->process.job;

        if (is_running(segments[i]) != any_runs)
            continue;
        if (!job || (common && strcmp(job, common) != 0))
            return NULL;
        common = job;
    }
    return common;
}

static int settle_on(struct selection *selection, enum target_kind kind, const char *text,
                     telem_error *error)
{
    selection->text = strdup(text);
    if (!selection->text)
        return fail_memory(error);
    selection->kind = kind;
    return 0;
}

static int settle_only(struct selection *selection, struct segment *const *segments, size_t count,
                       telem_error *error)
{
    const struct segment *only = NULL;
    char candidates[LISTING_BYTES];
    size_t running = 0;

    for (size_t i = 0; i < count; i++) {
        running += is_running(segments[i]);
        if (is_running(segments[i]) || count == 1)
            only = segments[i];
    }
    if (!count)
        return 0;
    if (only && running <= 1)
        return settle_on(selection, TARGET_NAME, only->process.name, error);

    const char *job = find_common_job(segments, count, running > 0);
    if (job)
        return settle_on(selection, TARGET_JOB, job, error);
    list_candidates(candidates, segments, count, false);
    return FAIL(error, -EINVAL, "there are several processes, so name a target; %s", candidates);
}

int selection_apply(struct selection *selection, struct segment *const *segments, size_t count,
                    telem_error *error)
{
    int status = 0;

    if (selection->kind == TARGET_WORD)
        status = settle_word(selection, segments, count, error);
    else if (selection->kind == TARGET_ONLY)
        status = settle_only(selection, segments, count, error);
    if (status || selection->kind == TARGET_WORD)
        return status;

    size_t chosen = choose(selection, selection->kind, segments, count);
    if (selection->kind == TARGET_PID && chosen > 1 &&
        !maps_hold_all(parse_pid(selection->text), segments, count)) {
        char candidates[LISTING_BYTES];

        list_candidates(candidates, segments, count, true);
        return FAIL(error, -EINVAL,
                    "pid %.20s is in use in several PID namespaces, so give a name or a path; %s",
                    selection->text, candidates);
    }
    return (int)chosen;
}

int selection_fail_unmatched(const struct selection *selection, struct segment *const *segments,
                             size_t count, const char *directory, telem_error *error)
{
    char candidates[LISTING_BYTES];
    const char *text = selection->text;
    const char *instead =
        count ? candidates : "start a program that uses libtelemetry, or set TELEM_DIR";

    list_candidates(candidates, segments, count, false);
    if (!text)
        return FAIL(error, -ESRCH, "no process is recording in %s; %s", directory, instead);
    if (selection->kind == TARGET_JOB)
        return FAIL(error, -ESRCH, "no job named '%.200s' in %s; %s", text, directory, instead);
    if (selection->kind != TARGET_NAME && parse_pid(text))
        return FAIL(error, -ESRCH, "no process with pid %.20s in %s; %s", text, directory, instead);
    return FAIL(error, -ESRCH, "no process named '%.200s' in %s; %s", text, directory, instead);
}
