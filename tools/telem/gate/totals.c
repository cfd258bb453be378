#include "gate/totals.h"

static bool is_launched(const telem_metric *metric)
{
    return metric && metric->kind == TELEM_KIND_KERNEL && metric->count > 0;
}

static bool any_launches(const struct samples *samples, const telem_metric *kernel)
{
    for (size_t i = 0; i < samples->count; i++)
        if (is_launched(telem_snapshot_lookup(samples->at[i].snapshot, kernel)))
            return true;
    return false;
}

struct kernel_use kernel_use_of(const struct samples *samples, const struct samples *others)
{
    const telem_metric *metric;
    struct kernel_use use = {0};
    double launches = 0;
    double untimed = 0;

    for (size_t i = 0; i < samples->count; i++) {
        for (size_t k = 0; (metric = telem_snapshot_metric(samples->at[i].snapshot, k)); k++) {
            if (!is_launched(metric))
                continue;
            launches += (double)metric->count;
            untimed += (double)(metric->count - metric->timed_count);
            use.launches_others = use.launches_others || !any_launches(others, metric);
        }
    }
    use.launches_any = launches > 0;
    use.untimed = use.launches_any ? untimed / launches : 0;
    return use;
}

static void add_figures(struct keyed *figures, const char *span)
{
    static const enum figure_kind kinds[] = {FIGURE_COUNT, FIGURE_TOTAL};

    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        keyed_number(figures, kinds[i]);
        keyed_text(figures, span);

        struct figure *figure = keyed_get(figures, sizeof *figure, NULL);

        *figure = (struct figure){.kind = kinds[i], .of = TELEM_KIND_KERNEL, .span = span};
    }
}

static void add_kernel(struct keyed *figures, const telem_metric *kernel)
{
    const telem_rows *rows = &kernel->by[TELEM_BY_SPAN];

    add_figures(figures, NULL);
    for (size_t i = 0; i < rows->count; i++)
        for (size_t depth = 0; depth < rows->at[i].depth; depth++)
            add_figures(figures, rows->at[i].path[depth]);
}

void totals_add(struct keyed *figures, const struct samples *samples)
{
    const telem_metric *metric;

    for (size_t i = 0; i < samples->count; i++)
        for (size_t k = 0; (metric = telem_snapshot_metric(samples->at[i].snapshot, k)); k++)
            if (is_launched(metric))
                add_kernel(figures, metric);
}
