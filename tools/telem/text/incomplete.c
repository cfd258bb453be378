#include "text/incomplete.h"

#include "base/json.h"
#include "model/late.h"
#include "text/hosts.h"
#include "text/units.h"

bool incomplete_sentence(struct text *out, const telem_snapshot *snapshot, size_t index)
{
    const telem_cause *cause = telem_snapshot_incomplete(snapshot, index);
    uint64_t dropped = telem_snapshot_summary(snapshot)->dropped_processes;
    uint64_t errors = 0;

    if (!cause)
        return false;
    for (size_t i = 0; telem_snapshot_error(snapshot, i); i++)
        if (strcmp(telem_snapshot_error(snapshot, i)->cause, cause->name) == 0)
            errors = telem_snapshot_error(snapshot, i)->count;
    text_format(out, "incomplete: %s%s", errors ? "error " : "", cause->name);
    if (errors)
        text_format(out, " (%s %s)", units_count(errors).text, PLURAL(errors, "time", "times"));
    else if (strcmp(cause->name, "dropped_processes") == 0)
        text_format(out, " (%s missing)", units_count(dropped).text);
    else if (strcmp(cause->name, "missing_ranks") == 0)
        hosts_name_absent_ranks(out, snapshot);
    else if (strcmp(cause->name, "stale_host") == 0)
        hosts_name_stale(out, snapshot);
    text_format(out, ": %s", cause->advice);
    return true;
}

void incomplete_print(struct text *out, const telem_snapshot *snapshot, const struct style *style)
{
    struct text line = {0};

    for (size_t i = 0; incomplete_sentence(&line, snapshot, i); i++, text_clear(&line)) {
        if (cause_is_late(telem_snapshot_incomplete(snapshot, i)))
            style_add(out, style, COLOUR_DIM,
                      "some of the work that the program has waited for is still to come");
        else
            style_add(out, style, COLOUR_RED, "%s", line.data);
        text_add_char(out, '\n');
    }
    text_free(&line);
}

static void add_json(struct text *out, const telem_snapshot *snapshot, bool with_late)
{
    struct text line = {0};
    const telem_cause *cause;

    json_begin_list(out, "incomplete");
    for (size_t i = 0; (cause = telem_snapshot_incomplete(snapshot, i)); i++)
        if (with_late || !cause_is_late(cause))
            json_text(out, NULL, cause->name);
    json_end_list(out);
    json_begin_list(out, "advice");
    for (size_t i = 0; incomplete_sentence(&line, snapshot, i); i++, text_clear(&line))
        if (with_late || !cause_is_late(telem_snapshot_incomplete(snapshot, i)))
            json_text(out, NULL, line.data);
    json_end_list(out);
    json_begin(out, "dropped");
    json_uint(out, "processes", telem_snapshot_summary(snapshot)->dropped_processes);
    json_end(out);
    text_free(&line);
}

void incomplete_json(struct text *out, const telem_snapshot *snapshot)
{
    add_json(out, snapshot, true);
}

void incomplete_banners_json(struct text *out, const telem_snapshot *snapshot)
{
    add_json(out, snapshot, false);
}
