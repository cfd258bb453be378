#include "text/failure.h"

#include "base/list.h"
#include "model/record.h"
#include "text/names.h"
#include "text/units.h"

enum { FAILURES_SHOWN = 8 };

void failure_spell(struct text *out, const telem_failure *failure)
{
    text_add(out, failure->exception);
    for (size_t i = 0; i < failure->depth; i++)
        text_format(out, "%s%s", i ? " > " : " in ", failure->path[i]);
    if (failure->site)
        text_format(out, "%s at %s", failure->depth ? "," : "", failure->site);
}

static int earliest_first(const void *left, const void *right)
{
    return compare_numbers((*(const telem_process *const *)left)->failure.time_ns,
                           (*(const telem_process *const *)right)->failure.time_ns);
}

static void add_line(struct text *out, const telem_process *process, const struct style *style)
{
    struct text line = {0};

    text_format(&line, "%s (", process->name ? process->name : "process");
    name_pid(&line, process);
    text_add(&line, ") failed with ");
    failure_spell(&line, &process->failure);
    style_add(out, style, COLOUR_RED, "%s", line.data);
    text_add_char(out, '\n');
    text_free(&line);
}

void failures_text(struct text *out, const telem_snapshot *snapshot, const struct style *style)
{
    const telem_process *process;
    struct list failed = {0};

    for (size_t i = 0; (process = telem_snapshot_process(snapshot, i)); i++) {
        if (process->failure.exception)
            list_add(&failed, process);
    }
    if (!failed.count)
        return;
    list_sort(&failed, earliest_first);
    text_add_char(out, '\n');
    for (size_t i = 0; i < failed.count && i < FAILURES_SHOWN; i++)
        add_line(out, failed.at[i], style);
    if (failed.count > FAILURES_SHOWN)
        text_format(out, "and %s more; 'telem snapshot --json' lists all\n",
                    units_count(failed.count - FAILURES_SHOWN).text);
    free((void *)failed.at);
}
