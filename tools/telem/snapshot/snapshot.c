#include "snapshot/snapshot.h"

#include "model/devices.h"
#include "model/late.h"
#include "model/processes.h"
#include "snapshot/sections.h"
#include "text/failure.h"
#include "text/hosts.h"
#include "text/metric_columns.h"
#include "text/names.h"
#include "text/spread.h"
#include "text/table.h"
#include "text/units.h"
#include "text/verdict.h"

static void add_one_process(struct text *out, const telem_process *process,
                            const struct style *style)
{
    style_add(out, style, COLOUR_BOLD, "%s", process->name);
    text_add(out, " (");
    name_pid(out, process);
    text_add(out, "), ");
    style_add(out, style, process->state == TELEM_STATE_DEAD ? COLOUR_RED : COLOUR_NONE, "%s",
              telem_state_name(process->state));
}

static void add_processes(struct text *out, const telem_snapshot *snapshot,
                          const struct verdicts *verdicts, const struct style *style)
{
    const telem_process *first = telem_snapshot_process(snapshot, 0);
    const telem_summary *summary = telem_snapshot_summary(snapshot);
    size_t count = 0;
    size_t dismissed = 0;
    size_t stale = 0;
    size_t in_state[TELEM_STATE_DEAD + 1] = {0};
    const char *separator = " (";
    bool one_name = true;

    for (size_t i = 0; i < summary->process_count; i++) {
        const telem_process *process = telem_snapshot_process(snapshot, i);

        if (process->folded)
            continue;
        count++;
        if (process_is_dismissed(snapshot, process) && !verdicts_tell_death(verdicts, process))
            dismissed++;
        else if (process->state == TELEM_STATE_RUNNING && process->joined.stale)
            stale++;
        else
            in_state[process->state]++;
        one_name = one_name && strcmp(process->name, first->name) == 0;
    }
    style_add(out, style, COLOUR_BOLD, "%s%s", first->name, one_name ? "" : " and others");
    text_format(out, ", %zu %s", count, PLURAL(count, "process", "processes"));
    hosts_describe(out, snapshot);
    for (telem_state state = TELEM_STATE_RUNNING; state <= TELEM_STATE_DEAD; state++) {
        if (!in_state[state])
            continue;
        text_add(out, separator);
        style_add(out, style, state == TELEM_STATE_DEAD ? COLOUR_RED : COLOUR_NONE, "%zu %s",
                  in_state[state], telem_state_name(state));
        separator = ", ";
    }
    if (stale > 0) {
        text_format(out, "%s%zu stale", separator, stale);
        separator = ", ";
    }
    if (dismissed > 0)
        text_format(out, "%s%zu ended as %s", separator, dismissed,
                    PLURAL(dismissed, "a worker", "workers"));
    if (count > 0)
        text_add_char(out, ')');
    name_folded(out, summary->folded_processes);
}

/* Ranks often all call their own device cuda:0, so each has a row where its figures are at hand. */
static void add_devices(struct text *out, const telem_snapshot *snapshot,
                        telem_snapshot *const *apart, const struct style *style)
{
    struct table table = table_of(
        &device_columns, telem_snapshot_summary(snapshot)->process_count > 1 ? VIEW_PROCESS : 0);
    struct list loads = {0};
    struct list own = {0};

    devices_add(&loads, snapshot, NULL);
    /* One process has no rank to be told by. */
    if (apart && apart[0] && !apart[1])
        apart = NULL;
    for (; loads.count && apart && *apart; apart++)
        devices_add(&own, *apart, telem_snapshot_process(*apart, 0));
    for (size_t i = 0; i < own.count; i++)
        table_add_row(&table, own.at[i]);
    for (size_t i = 0; !own.count && i < loads.count; i++)
        table_add_row(&table, loads.at[i]);
    table_finish(out, &table, style);
    list_free_all(&loads);
    list_free_all(&own);
}

void snapshot_text_with(struct text *out, const telem_snapshot *snapshot,
                        const struct snapshot_extras *extras, const struct style *style)
{
    const telem_summary *summary = telem_snapshot_summary(snapshot);
    struct text notes = {0};

    verdicts_text(out, extras->verdicts, VERDICTS_GRAVE, style);
    if (summary->process_count == 1 && !summary->folded_processes)
        add_one_process(out, telem_snapshot_process(snapshot, 0), style);
    else if (summary->process_count > 0)
        add_processes(out, snapshot, extras->verdicts, style);
    else
        text_add(out, "no process");
    text_format(out, ": %s", units_duration(summary->duration_ns).text);
    if (summary->window)
        style_add(out, style, COLOUR_NONE, " in window '%s'", summary->window);
    if (summary->benchmark)
        style_add(out, style, COLOUR_NONE, ", benchmark '%s'", summary->benchmark);
    if (summary->iterations != TELEM_UNKNOWN)
        text_format(out, ", %s %s", units_count(summary->iterations).text,
                    PLURAL(summary->iterations, "iteration", "iterations"));
    if (snapshot_has_loss(snapshot))
        style_add(out, style, COLOUR_RED, ", incomplete");
    text_add_char(out, '\n');
    verdicts_text(out, extras->verdicts, VERDICTS_PLAIN, style);

    add_devices(out, snapshot, extras->verdicts->taken, style);
    snapshot_figures(out, snapshot, extras->by, style);
    spread_text(out, extras->verdicts, style);
    snapshot_activity(out, snapshot, style);
    snapshot_steps(out, snapshot, style);
    if (!verdicts_tell_failure(extras->verdicts))
        failures_text(out, snapshot, style);
    snapshot_notes(&notes, snapshot, style);
    if (notes.length)
        text_format(out, "\n%s", notes.data);
    text_free(&notes);
}

void snapshot_text(struct text *out, const telem_snapshot *snapshot, const struct style *style)
{
    snapshot_text_with(out, snapshot, &(struct snapshot_extras){0, &(struct verdicts){0}}, style);
}
