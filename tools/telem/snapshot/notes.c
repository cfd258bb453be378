#include "snapshot/sections.h"
#include "text/incomplete.h"
#include "text/units.h"

static void add_loss(struct text *out, const struct style *style, uint64_t count, const char *what,
                     const char *consequence)
{
    if (count == 0)
        return;
    style_add(out, style, COLOUR_YELLOW, "dropped %s %s", units_count(count).text, what);
    text_format(out, "%s\n", consequence);
}

static bool makes_incomplete(const telem_snapshot *snapshot, const char *cause)
{
    for (size_t i = 0; telem_snapshot_incomplete(snapshot, i); i++)
        if (strcmp(telem_snapshot_incomplete(snapshot, i)->name, cause) == 0)
            return true;
    return false;
}

void snapshot_notes(struct text *out, const telem_snapshot *snapshot, const struct style *style)
{
    const telem_summary *summary = telem_snapshot_summary(snapshot);
    const telem_error_count *error;

    add_loss(out, style, summary->dropped_launches,
             PLURAL(summary->dropped_launches, "launch", "launches"),
             " from the rings; the kernels' figures are complete");
    add_loss(out, style, summary->dropped_submissions,
             PLURAL(summary->dropped_submissions, "submission", "submissions"),
             " from the rings; their counter is complete");
    add_loss(out, style, summary->dropped_samples,
             PLURAL(summary->dropped_samples, "sample", "samples"), "; the figures are incomplete");
    for (size_t i = 0; (error = telem_snapshot_error(snapshot, i)); i++) {
        if (makes_incomplete(snapshot, error->cause))
            continue;
        style_add(out, style, COLOUR_YELLOW, "error %s (%s %s): %s", error->cause,
                  units_count(error->count).text, PLURAL(error->count, "time", "times"),
                  error->advice);
        text_add_char(out, '\n');
    }
    incomplete_print(out, snapshot, style);
}
