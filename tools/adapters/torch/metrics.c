#include "common/adapter.h"
#include "common/names.h"
#include "torch/calls.h"

int telem_torch_attach(void)
{
    /* A fork has its parent's fork handlers, and a second set would take the lock twice. */
    static bool has_begun;

    if (!has_begun && !adapter_begin("torch"))
        return 0;
    has_begun = true;
    adapter_publish_attached(true);
    return 1;
}

static telem_metric_options described(const char *help, const telem_label *labels, size_t count)
{
    telem_metric_options options = TELEM_METRIC_OPTIONS_INIT;

    options.help = help;
    options.labels = labels;
    options.label_count = count;
    return options;
}

uint32_t telem_torch_timer(const char *name, const char *help)
{
    telem_metric_options options = described(help, NULL, 0);

    return telem_timer_register(name, &options).id;
}

/* The label keeps it apart from a timer of that name which the program feeds itself. */
uint32_t telem_torch_label_timer(const char *label)
{
    const telem_label source = {"source", "record_function"};
    telem_metric_options options = described(NULL, &source, 1);
    char shortened[NAME_SIZE];

    return telem_timer_register(*label ? name_fit(label, shortened) : "(unnamed)", &options).id;
}

void telem_torch_refuse_label(void)
{
    adapter_count_errors("too_many_labels", 1);
}

/* A gauge, for ranks are compared by it, and a reset falls at another collective in each. */
uint32_t telem_torch_collective_gauge(const char *collective, const char *group)
{
    const telem_label labels[] = {{"collective", collective}, {"group", group}};
    telem_metric_options options = described("Collectives that the rank has entered", labels, 2);

    options.combine = TELEM_COMBINE_MAX;
    return telem_gauge_register("torch.collectives", &options).id;
}

void telem_torch_set_rank(uint32_t rank, uint32_t world_size)
{
    telem_set_rank(rank, world_size);
}

void telem_torch_join_group(const char *group, uint32_t size)
{
    const telem_label label = {"group", group};
    telem_metric_options options = described("Ranks in a group that this one is in", &label, 1);

    options.combine = TELEM_COMBINE_MAX;
    telem_gauge_set(telem_gauge_register("torch.group_size", &options), size);
}

void telem_torch_unseen(const char *timer)
{
    const telem_label label = {"timer", timer};
    telem_metric_options options = described("1 if some of the timer's spans go unseen", &label, 1);

    options.combine = TELEM_COMBINE_MAX;
    telem_gauge_set(telem_gauge_register("torch.unseen", &options), 1);
}
