#include "report/print.h"

#include <sys/param.h>

#include "base/json.h"
#include "text/incomplete.h"
#include "text/spread.h"
#include "text/verdict.h"

enum { VIEW_WHOLE = VIEW_PROCESS | VIEW_PLACE };

static void add_list(struct text *out, const char *key, const struct columns *columns,
                     unsigned view, const struct list *rows, size_t top)
{
    columns_json_list(out, key, columns, view, rows->at, MIN(rows->count, top));
}

static void add_memory(struct text *out, const struct storages *memory, size_t top)
{
    json_begin_list(out, "memory");
    for (struct device_memory *device = NULL; (device = keyed_next(&memory->devices, device));) {
        json_begin(out, NULL);
        columns_json(out, &memory_columns, VIEW_WHOLE, &device->all);
        add_list(out, "categories", &memory_columns, VIEW_CATEGORY, &device->categories, SIZE_MAX);
        json_known(out, "peak_time_ns", device->peak.time_ns);
        span_path_json(out, "peak_span", device->peak.span);
        add_list(out, "live_at_peak", &storage_columns, VIEW_WHOLE, &device->storages, top);
        json_known(out, "unlisted_bytes", device->unlisted_bytes);
        json_end(out);
    }
    json_end_list(out);
    add_list(out, "unmatched_frees", &storage_columns, VIEW_WHOLE, &memory->unmatched_frees, top);
}

void report_print_json(struct text *out, const struct report *report, size_t top)
{
    json_begin(out, NULL);
    json_text(out, "schema", "telemetry.report/1");
    add_list(out, "processes", &process_columns, 0, &report->processes, SIZE_MAX);
    json_text(out, "window", report->window);
    stall_json(out, &report->verdicts);
    verdicts_json(out, &report->verdicts);
    spread_json(out, &report->verdicts);
    json_uint(out, "records", report->records);
    json_begin(out, "lost");
    json_uint(out, "records", report->lost_records);
    json_uint(out, "launches", report->lost_launches);
    json_uint(out, "samples", telem_snapshot_summary(report->totals)->dropped_samples);
    json_end(out);
    incomplete_json(out, report->totals);
    json_begin(out, "partial");
    columns_json(out, &partial_columns, 0, &report->partial);
    json_end(out);
    add_list(out, "spans", &span_columns, VIEW_SPAN, &report->spans.ordered, SIZE_MAX);
    add_list(out, "open_sites", &open_site_columns, 0, &report->open_sites, top);
    json_begin(out, "outside_spans");
    columns_json(out, &span_columns, 0, &report->spans.outside);
    json_end(out);
    add_list(out, "ops", &shape_columns, VIEW_OP, &report->ops.ranked, top);
    add_list(out, "kernels", &shape_columns, VIEW_KERNEL, &report->kernels.ranked, top);
    add_memory(out, &report->memory, top);
    add_list(out, "devices", &device_columns, VIEW_PROCESS, &report->devices, SIZE_MAX);
    add_list(out, "busy", &busy_columns, VIEW_WHOLE, &report->busy.all, SIZE_MAX);
    json_end_line(out);
}
