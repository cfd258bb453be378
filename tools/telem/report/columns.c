#include "report/columns.h"

#include <inttypes.h>

#include "base/json.h"
#include "model/torch.h"
#include "text/names.h"
#include "text/units.h"

enum { INDENT = 2, DEEPEST_INDENT = 24 };
/* A smaller excess over the parent's time would read "1.0 at once". */
#define SEVERAL_AT_ONCE 1.05

const char *span_title(const struct span_node *node)
{
    return node->name ? node->name : "(mark)";
}

void span_path(struct text *out, const struct span_node *node)
{
    const char *names[SPAN_TREE_DEPTH];
    size_t count = node->depth + 1;

    for (; node; node = node->parent)
        names[node->depth] = span_title(node);
    for (size_t i = 0; i < count; i++)
        text_format(out, "%s%s", i ? " > " : "", names[i]);
}

void span_path_json(struct text *out, const char *key, const struct span_node *node)
{
    const char *names[SPAN_TREE_DEPTH];
    size_t count = node ? node->depth + 1 : 0;

    for (; node; node = node->parent)
        names[node->depth] = node->name;
    json_texts(out, key, names, count);
}

static void show_span(struct cell *cell, const void *row)
{
    const struct span_node *node = row;

    text_pad(&cell->text, INDENT * (node->depth < DEEPEST_INDENT ? node->depth : DEEPEST_INDENT));
    text_add(&cell->text, span_title(node));
    name_labels(&cell->text, node->labels, node->label_count);
    cell->colour = node->kind ? COLOUR_NONE : COLOUR_DIM;
}

/* Of those that have ended, since an open one is only partly done. */
static void show_mean(struct cell *cell, const void *row)
{
    const struct span_node *node = row;
    uint64_t ended = node->count - node->open_count;

    if (ended > 0)
        text_add(&cell->text, units_duration((node->total_ns - node->open_ns) / ended).text);
}

static void show_share_of_parent(struct cell *cell, const void *row)
{
    const struct span_node *node = row;

    if (!node->parent || node->parent->total_ns == 0)
        return;

    double share = (double)node->total_ns / (double)node->parent->total_ns;
    if (share >= SEVERAL_AT_ONCE)
        text_format(&cell->text, "%.1f at once", share);
    else
        text_add(&cell->text, units_percent(share).text);
}

static void show_self(struct cell *cell, const void *row)
{
    const struct span_node *node = row;
    bool is_unknown = node->self_is_least && node->self_ns == 0;

    /* What ran during torch.step stands beside it, so its time is not its own. */
    if (is_unknown || torch_is_step(node->name))
        text_add(&cell->text, "-");
    else
        text_format(&cell->text, "%s%s", node->self_is_least ? ">= " : "",
                    units_duration(node->self_ns).text);
}

static void write_self(struct text *out, const void *row)
{
    json_uint(out, NULL, ((const struct span_node *)row)->self_ns);
}

static void write_path(struct text *out, const void *node)
{
    span_path_json(out, NULL, node);
}

static void write_labels(struct text *out, const void *row)
{
    const struct span_node *node = row;

    json_labels(out, NULL, node->labels, node->label_count);
}

#define SPAN(member) offsetof(struct span_node, member)

static const struct column of_spans[] = {
    {"SPAN", COLUMN_NAME, .cell = show_span},
    {NULL, COLUMN_NAME, "name", SPAN(name), .views = VIEW_SPAN},
    {NULL, COLUMN_NAME, "path", .views = VIEW_SPAN, .json = write_path},
    {NULL, COLUMN_NAME, "labels", .views = VIEW_SPAN, .json = write_labels},
    {NULL, COLUMN_LEFT, "kind", SPAN(kind), .views = VIEW_SPAN},
    {NULL, COLUMN_LEFT, "source", SPAN(source),
     "totals; or rings, for marks and a process without rows", .views = VIEW_SPAN},
    {"COUNT", COLUMN_COUNT, "count", SPAN(count), .views = VIEW_SPAN},
    {"OPEN", COLUMN_COUNT, "open", SPAN(open_count), "how many of them have not ended", COLUMN_SUM,
     VIEW_SPAN},
    {"MEAN", COLUMN_RIGHT, .help = "of those that have ended", .views = VIEW_BOARD, show_mean},
    {"TOTAL", COLUMN_DURATION, "total_ns", SPAN(total_ns), .views = VIEW_SPAN},
    {"OF PARENT", COLUMN_RIGHT, .views = VIEW_BOARD, show_share_of_parent},
    {"SELF", COLUMN_DURATION, "self_ns", 0, "the time outside its children", .views = VIEW_SPAN,
     show_self, write_self},
    {"LAUNCHES", COLUMN_COUNT, "launches", SPAN(work.launches),
     "in the span and its children, as are the rest", COLUMN_SUM},
    {"IN KERNELS", COLUMN_DURATION, "launch_ns", SPAN(work.launch_ns),
     "the device time of those launches", COLUMN_SUM},
    {"UPLOADED", COLUMN_BYTES, "upload_bytes", SPAN(work.upload_bytes),
     "the counter of this key, as are the next two", COLUMN_SUM},
    {"DOWNLOADED", COLUMN_BYTES, "download_bytes", SPAN(work.download_bytes),
     "read back from a device", COLUMN_SUM},
    {"COPIED", COLUMN_BYTES, "copy_bytes", SPAN(work.copy_bytes), "from device to device",
     COLUMN_SUM},
    {"OPS", COLUMN_COUNT, "ops", SPAN(work.ops), NULL, COLUMN_SUM},
    {"OP BYTES", COLUMN_BYTES, "op_bytes", SPAN(work.op_bytes),
     "the inputs and outputs of ops; from the rings", COLUMN_SUM},
    {"ALLOCATED", COLUMN_BYTES, "allocated_bytes", SPAN(work.allocated_bytes),
     "the storages made; from the rings", COLUMN_SUM},
    {"SUBMITTED", COLUMN_BYTES, "submitted_bytes", SPAN(work.submitted_bytes),
     "the ranges of submissions; from the rings", COLUMN_SUM},
};

const struct columns span_columns = COLUMNS("Spans", of_spans);

static void show_metric(struct cell *cell, const void *metric)
{
    name_metric(&cell->text, metric);
}

/* A counter's value, or else the time. */
static void show_total(struct cell *cell, const void *row)
{
    const struct figures *figures = row;

    if (figures->metric.kind == TELEM_KIND_COUNTER)
        cell_value(cell, figures);
    else
        text_add(&cell->text, units_duration(figures->timed_ns).text);
}

#define PART(member) offsetof(struct span_part, member)

static const struct column of_inner_kernels[] = {
    {"KERNEL", COLUMN_NAME, .cell = show_metric},
    {"COUNT", COLUMN_COUNT, NULL, PART(figures.metric.count)},
    {"MEAN", COLUMN_DURATION, NULL, PART(figures.mean_ns)},
    {"TOTAL", COLUMN_RIGHT, .cell = show_total},
};

static const struct column of_inner_counters[] = {
    {"COUNTER", COLUMN_NAME, .cell = show_metric},
    {"TOTAL", COLUMN_RIGHT, .cell = show_total},
};

static const struct column of_inner_lines[] = {
    {"LINE", COLUMN_NAME, NULL, PART(site)},
    {"METRIC", COLUMN_NAME, .cell = show_metric},
    {"COUNT", COLUMN_COUNT, NULL, PART(figures.metric.count), NULL, COLUMN_SUM},
    {"TOTAL", COLUMN_RIGHT, .cell = show_total},
};

const struct columns span_content_columns[SPAN_CONTENTS] = {
    COLUMNS("Kernels", of_inner_kernels),
    COLUMNS("Counters", of_inner_counters),
    COLUMNS("Lines", of_inner_lines),
};

static void show_kernel(struct cell *cell, const void *row)
{
    const struct shape_total *total = row;

    text_add(&cell->text, total->name ? total->name : "");
    name_labels(&cell->text, total->labels, total->label_count);
}

static void write_kernel_labels(struct text *out, const void *row)
{
    const struct shape_total *total = row;

    json_labels(out, NULL, total->labels, total->label_count);
}

static void show_shape(struct cell *cell, const void *row)
{
    const struct shape_total *total = row;

    for (size_t i = 0; total->dimensions && i < total->length; i++)
        text_format(&cell->text, "%s%" PRIu64, i ? ", " : "[", total->dimensions[i]);
    if (total->dimensions)
        text_add(&cell->text, total->length ? "]" : "[]");
    else if (total->is_other)
        text_add(&cell->text, "(other shapes)");
    else
        name_values(&cell->text, total->values, total->length);
}

static void write_shape(struct text *out, const void *row)
{
    const struct shape_total *total = row;

    if (total->dimensions)
        json_uints(out, NULL, total->dimensions, total->length);
    else if (total->values)
        json_values(out, NULL, total->values, total->length);
    else
        json_text(out, NULL, NULL);
}

#define SHAPE(member) offsetof(struct shape_total, member)

static const struct column of_shapes[] = {
    {"NAME", COLUMN_NAME, .cell = show_kernel},
    {NULL, COLUMN_NAME, "name", SHAPE(name)},
    {NULL, COLUMN_NAME, "labels", .views = VIEW_KERNEL, .json = write_kernel_labels},
    {"TYPE", COLUMN_LEFT, "dtype", SHAPE(type), .views = VIEW_OP},
    {"TYPE", COLUMN_LEFT, "precision", SHAPE(type), .views = VIEW_KERNEL},
    {"DEVICE", COLUMN_LEFT, "device", SHAPE(device), .views = VIEW_OP},
    {"SHAPE", COLUMN_WORDS, "shape", .cell = show_shape, write_shape},
    {"COUNT", COLUMN_COUNT, "count", SHAPE(count)},
    {NULL, COLUMN_COUNT, "timed_count", SHAPE(timed_count)},
    {"UNTIMED", COLUMN_COUNT, NULL, SHAPE(untimed_count), "those without a duration", COLUMN_SUM},
    {NULL, COLUMN_DURATION, "total_ns", SHAPE(total_ns), NULL, COLUMN_SUM},
    {"TOTAL", COLUMN_DURATION, NULL, SHAPE(timed_ns)},
    {"MEAN", COLUMN_DURATION, NULL, SHAPE(mean_ns)},
};

const struct columns shape_columns = COLUMNS("Ops and kernels", of_shapes);

#define MEMORY(member) offsetof(struct memory_use, member)

static const struct column of_memory[] = {
    {PROCESS_COLUMN(struct memory_use)},
    {"DEVICE", COLUMN_NAME, "device", MEMORY(device), .views = VIEW_PLACE},
    {"CATEGORY", COLUMN_LEFT, NULL, MEMORY(category)},
    {NULL, COLUMN_LEFT, "category", MEMORY(category), .views = VIEW_CATEGORY},
    {"PEAK", COLUMN_BYTES, "peak_bytes", MEMORY(peak_bytes),
     "from the gauges, whatever the rings lost"},
    {"LIVE", COLUMN_BYTES, "live_bytes", MEMORY(live_bytes)},
};

const struct columns memory_columns = COLUMNS("Memory", of_memory);

static void show_storage_span(struct cell *cell, const void *row)
{
    const struct storage *storage = row;

    text_add(&cell->text, storage->span ? span_title(storage->span) : "");
}

static void write_storage_span(struct text *out, const void *row)
{
    span_path_json(out, NULL, ((const struct storage *)row)->span);
}

#define STORAGE(member) offsetof(struct storage, member)

static const struct column of_storages[] = {
    {PROCESS_COLUMN(struct storage)},
    {"DEVICE", COLUMN_NAME, "device", STORAGE(device), .views = VIEW_PLACE},
    {"STORAGE", COLUMN_NAME, "storage_id", STORAGE(storage_id)},
    {"TENSOR", COLUMN_NAME, "tensor_id", STORAGE(tensor_id)},
    {"CATEGORY", COLUMN_LEFT, "category", STORAGE(category)},
    {"BYTES", COLUMN_BYTES, "bytes", STORAGE(bytes)},
    {"OP", COLUMN_NAME, "op_name", STORAGE(op_name)},
    {NULL, COLUMN_NUMBER, "time_ns", STORAGE(time_ns)},
    {"SPAN", COLUMN_NAME, "span", .cell = show_storage_span, write_storage_span},
};

const struct columns storage_columns = COLUMNS("Storages", of_storages);

static void show_clock(struct cell *cell, const void *row)
{
    const struct busy_device *device = row;

    if (strcmp(device->source, "launches") == 0)
        text_add(&cell->text, "(host, from launches)");
    else if (device->clock)
        text_add(&cell->text, device->clock);
}

#define BUSY(member) offsetof(struct busy_device, member)

static const struct column of_busy[] = {
    {PROCESS_COLUMN(struct busy_device)},
    {"DEVICE", COLUMN_NAME, "device", BUSY(device)},
    {NULL, COLUMN_LEFT, "source", BUSY(source)},
    {NULL, COLUMN_LEFT, "clock", BUSY(clock)},
    {"CLOCK", COLUMN_NAME, .cell = show_clock},
    {"INTERVALS", COLUMN_COUNT, "count", BUSY(count)},
    {"BUSY", COLUMN_DURATION, "busy_ns", BUSY(busy_ns), "the union of the work of all streams"},
    {"OF", COLUMN_DURATION, "extent_ns", BUSY(extent_ns), "from the first start to the last end"},
    {"SHARE", COLUMN_SHARE, NULL, BUSY(share)},
};

const struct columns busy_columns = COLUMNS("Device busy time", of_busy);

#define PARTIAL(member) NULL, COLUMN_FLAG, #member, offsetof(struct report_partial, member)

static const struct column of_partial[] = {
    {PARTIAL(spans)}, {PARTIAL(span_details)},    {PARTIAL(ops)},  {PARTIAL(kernels)},
    {PARTIAL(peaks)}, {PARTIAL(unmatched_frees)}, {PARTIAL(busy)},
};

const struct columns partial_columns = COLUMNS("Partial", of_partial);

#define OPEN_SITE(member) offsetof(struct open_site, member)

static const struct column of_open_sites[] = {
    {"SPAN", COLUMN_NAME, "span", OPEN_SITE(span)},
    {"SITE", COLUMN_NAME, "site", OPEN_SITE(site), "the line of Python that began it"},
    {"SINCE", COLUMN_DURATION, "elapsed_ns", OPEN_SITE(elapsed_ns), "how long ago that was"},
    {"RANK", COLUMN_NUMBER, "rank", OPEN_SITE(rank), NULL, COLUMN_IF_KNOWN},
    {"PID", COLUMN_PID, "pid", OPEN_SITE(pid)},
};

const struct columns open_site_columns = COLUMNS("Still open", of_open_sites);
