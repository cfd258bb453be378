#include "text/names.h"

#include <inttypes.h>

#include "text/style.h"
#include "text/units.h"

void name_labels(struct text *out, const telem_label *labels, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        text_format(out, "%c%s=\"", i ? ',' : '{', labels[i].key);
        for (const char *next = labels[i].value; next && *next; next++) {
            if (*next == '"' || *next == '\\')
                text_add_char(out, '\\');
            text_add_char(out, *next);
        }
        text_add_char(out, '"');
    }
    if (count)
        text_add_char(out, '}');
}

void name_metric(struct text *out, const telem_metric *metric)
{
    text_add(out, metric->name);
    name_labels(out, metric->labels, metric->label_count);
    if (metric->precision && *metric->precision)
        text_format(out, " [%s]", metric->precision);
}

const char *shown_host(const telem_process *process)
{
    return process->joined.run ? process->host : NULL;
}

void name_host(struct text *out, const telem_process *process)
{
    if (shown_host(process))
        style_add(out, &(struct style){0}, COLOUR_NONE, " on %s", process->host);
}

void name_rank(struct text *out, const telem_process *process)
{
    text_format(out, "rank %" PRIu64, process->rank);
    name_host(out, process);
}

void name_pid(struct text *out, const telem_process *process)
{
    if (process->rank == TELEM_UNKNOWN) {
        text_format(out, "pid %" PRIu32, process->pid);
        name_host(out, process);
    } else {
        name_rank(out, process);
        text_format(out, ", pid %" PRIu32, process->pid);
    }
}

void name_values(struct text *out, const telem_value *values, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        text_format(out, "%s%s=", i ? " " : "", values[i].key);
        text_add_u64(out, values[i].value);
    }
}

static void name_path(struct text *out, const telem_row *row)
{
    if (!row->depth)
        text_add(out, "(in no span)");
    for (size_t i = 0; i < row->depth; i++)
        text_format(out, "%s%s", i ? " > " : "in ", row->path[i]);
}

void name_row(struct text *out, const telem_row *row, telem_by by)
{
    const telem_breakdown *breakdown = telem_breakdown_of(by);

    if (row->site) {
        text_format(out, "at %s%s", row->site, row->depth ? ", " : "");
        if (row->depth)
            name_path(out, row);
        else if (row->is_null)
            text_add(out, " (unknown span)");
        return;
    }
    if (row->is_null) {
        /* A shape is always known, so its null row holds only those past the limit. */
        text_format(out, breakdown->has_shape ? "(other %ss)" : "(unknown %s)", breakdown->name);
        return;
    }
    if (breakdown->has_shape && !row->shape_count)
        text_add(out, "(no shape)");
    name_values(out, row->shape, row->shape_count);
    if (breakdown->has_path)
        name_path(out, row);
}

void name_folded(struct text *out, uint64_t count)
{
    if (count > 0)
        text_format(out, " and %s folded", units_count(count).text);
}
