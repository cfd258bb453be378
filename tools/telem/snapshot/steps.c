#include "model/torch.h"
#include "snapshot/sections.h"
#include "text/table.h"
#include "text/units.h"

/* What the adapter cannot see of a part is in the rest. */
static bool is_partly_unseen(const telem_snapshot *snapshot, const char *part)
{
    struct text timer = {0};

    text_format(&timer, "torch.%s", strcmp(part, "communication") == 0 ? "all_reduce" : part);

    bool unseen = torch_misses(snapshot, timer.data);

    text_free(&timer);
    return unseen;
}

void snapshot_steps(struct text *out, const telem_snapshot *snapshot, const struct style *style)
{
    static const struct column columns[] = {
        {"A STEP'S TIME", COLUMN_LEFT}, {"MEAN", COLUMN_DURATION}, {"SHARE", COLUMN_NUMBER}};
    struct step_time time = torch_step_time(snapshot);
    struct table table = TABLE_OF(columns);

    if (time.step_count == 0)
        return;
    for (const struct step_part *part = time.parts; part < time.parts + STEP_PART_COUNT; part++) {
        if (strcmp(part->name, "other") == 0)
            table_add(&table, "the rest");
        else
            table_format(&table, "%s%s", part->name,
                         is_partly_unseen(snapshot, part->name) ? ", where seen" : "");
        table_add(&table, units_duration(part->mean_ns).text);
        table_add(&table, units_percent(part->share).text);
    }
    table_add(&table, "whole step");
    table_add(&table, units_duration(time.mean_ns).text);
    table_add(&table, NULL);
    table_finish(out, &table, style);
}
