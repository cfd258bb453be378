#include "snapshot/request.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/memory.h"
#include "cli/interrupt.h"
#include "cli/message.h"
#include "cli/output.h"
#include "model/figures.h"
#include "model/verdict.h"
#include "snapshot/sections.h"
#include "snapshot/snapshot.h"
#include "text/verdict.h"

static bool describe(const struct request *request, telem_snapshot *snapshot)
{
    const telem_process *first = telem_snapshot_process(snapshot, 0);
    int status = telem_snapshot_describe_host(snapshot);

    status |=
        telem_snapshot_describe(snapshot, request->benchmark, request->iterations,
                                &(telem_label){"command", first ? first->name : ""}, first != NULL);
    for (size_t i = 0; i < request->context_count; i++) {
        char *key = memory_copy_string(request->context[i]);
        char *value = key;

        strsep(&value, "=");
        status |=
            telem_snapshot_describe(snapshot, NULL, TELEM_UNKNOWN, &(telem_label){key, value}, 1);
        free(key);
    }
    return status == 0;
}

/* No figure depends on the member "stall", so the reader library neither writes nor reads it. */
static void add_json(struct text *out, const telem_snapshot *snapshot, telem_reader *reader)
{
    struct verdicts verdicts = verdicts_take(reader, NULL);
    struct text stall = {0};

    /* They are freed first, since a large job's take as much memory as its JSON. */
    stall_json(&stall, &verdicts);
    verdicts_free(&verdicts);
    json_snapshot(out, NULL, snapshot);
    /* The comma takes the place of the closing brace. */
    out->data[out->length - 1] = ',';
    text_add_bytes(out, stall.data, stall.length);
    json_end_line(out);
    text_free(&stall);
}

static void render(struct text *out, const struct request *request, const telem_snapshot *snapshot,
                   telem_reader *reader, bool first)
{
    struct style style = style_of(request->csv ? STDERR_FILENO : STDOUT_FILENO);

    style.whole_names = request->whole_names;
    if (request->json) {
        add_json(out, snapshot, reader);
    } else if (request->csv) {
        snapshot_notes(out, snapshot, &style);
        (void)fputs(text_string(out), stderr);
        text_clear(out);
        snapshot_csv(out, snapshot, request->by, first);
    } else {
        struct verdicts verdicts = verdicts_take(reader, request->window);

        verdicts_filter(&verdicts, request->globs, request->glob_count);
        text_add(out, first ? "" : "\n");
        snapshot_text_with(out, snapshot, &(struct snapshot_extras){request->by, &verdicts},
                           &style);
        verdicts_free(&verdicts);
    }
}

/* Prints first and commits afterwards, so that a full disk or a closed pipe loses no window. */
static int print_and_commit(const struct request *request, telem_snapshot *snapshot,
                            telem_reader *reader, bool first)
{
    struct text text = {0};
    telem_error error;

    if (request->is_sample && !describe(request, snapshot))
        return fail("out of memory");
    render(&text, request, snapshot, reader, first);
    if (output_print(&text) != STATUS_OK)
        return request->reset ? fail("window '%s' was not reset", request->window) : STATUS_ERROR;
    if (request->reset && telem_snapshot_commit(snapshot, &error) != 0)
        return fail("the figures were printed, but the reset failed: %s", error.message);
    return STATUS_OK;
}

static unsigned take_flags_for(const struct request *request)
{
    unsigned flags = request->csv ? TELEM_TAKE_FIGURES_ONLY : 0;

    if (request->reset)
        return flags | TELEM_TAKE_FOR_RESET;
    return request->json || request->by ? flags : flags | TELEM_TAKE_NO_ROWS;
}

static int print_one(const struct request *request, telem_reader *reader, bool first)
{
    unsigned flags = take_flags_for(request);
    telem_error error;
    telem_snapshot *snapshot = telem_snapshot_take(reader, request->window, flags, &error);
    int status;

    if (!snapshot)
        return fail("%s", error.message);
    telem_snapshot_filter(snapshot, request->globs, request->glob_count);
    if (first && !metric_or_op(snapshot, 0))
        remark(request->glob_count ? "no metric's name matches the filter"
                                   : "no metric has been registered");
    status = print_and_commit(request, snapshot, reader, first);
    telem_snapshot_free(snapshot);
    return status;
}

static int print_repeatedly(const struct request *request, telem_reader *reader)
{
    uint64_t due_ns = clock_now_ns();
    telem_error error;

    interrupt_catch();
    for (bool first = true;; first = false) {
        /* Asked beforehand: only a snapshot taken after the end has the final figures. */
        bool last = !telem_reader_is_running(reader);
        int status = print_one(request, reader, first);

        if (status != STATUS_OK || last)
            return status;
        /* Keeps to the beat, and skips the beats that a slow output has missed. */
        due_ns += ((clock_now_ns() - due_ns) / request->every_ns + 1) * request->every_ns;
        if (!interrupt_sleep_until(due_ns))
            return STATUS_OK;
        if (telem_reader_refresh(reader, &error) != 0)
            return fail("%s", error.message);
    }
}

int snapshot_serve(const struct request *request, telem_reader *reader)
{
    return request->every_ns ? print_repeatedly(request, reader) : print_one(request, reader, true);
}
