#include "format/snapshot.h"
#include "format/units.h"

static const struct {
    const char *cause;
    const char *explanation;
} explanations[] = {
    {"name_too_long", "a name or label is longer than 4,096 bytes, and was refused"},
};

static void add_error(struct text *out, const telem_error_count *error, const struct style *style)
{
    style_add(out, style, COLOUR_RED, "error %s (%s %s)", error->cause,
              units_count(error->count).text, PLURAL(error->count, "time", "times"));
    for (size_t i = 0; i < sizeof(explanations) / sizeof(explanations[0]); i++)
        if (strcmp(explanations[i].cause, error->cause) == 0)
            text_format(out, ": %s", explanations[i].explanation);
    text_add_char(out, '\n');
}

static void add_loss(struct text *out, const struct style *style, uint64_t count, const char *what,
                     const char *consequence)
{
    if (count == 0)
        return;
    style_add(out, style, COLOUR_YELLOW, "dropped %s %s", units_count(count).text, what);
    text_format(out, "%s\n", consequence);
}

static bool memory_is_partial(const telem_snapshot *snapshot)
{
    for (size_t i = 0; telem_snapshot_process(snapshot, i); i++)
        if (telem_snapshot_process(snapshot, i)->memory_partial)
            return true;
    return false;
}

void snapshot_notes(struct text *out, const telem_snapshot *snapshot, const struct style *style)
{
    const telem_summary *summary = telem_snapshot_summary(snapshot);

    add_loss(out, style, summary->dropped_launches,
             PLURAL(summary->dropped_launches, "launch", "launches"),
             " from the rings; the kernels' figures are complete");
    add_loss(out, style, summary->dropped_submissions,
             PLURAL(summary->dropped_submissions, "submission", "submissions"),
             " from the rings; their counter is complete");
    add_loss(out, style, summary->dropped_samples,
             PLURAL(summary->dropped_samples, "sample", "samples"), "; the figures are incomplete");
    for (size_t i = 0; telem_snapshot_error(snapshot, i); i++)
        add_error(out, telem_snapshot_error(snapshot, i), style);
    if (memory_is_partial(snapshot)) {
        style_add(out, style, COLOUR_YELLOW, "the memory gauges read low");
        text_add(out, ": too many storages were live; raise TELEM_MAX_STORAGES\n");
    }
}
