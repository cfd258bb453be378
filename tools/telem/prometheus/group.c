#include "prometheus/group.h"

#include <inttypes.h>
#include <stdlib.h>

#include "model/member.h"
#include "prometheus/samples.h"

static bool is_of_a_run(const telem_process *process)
{
    return process->job && strncmp(process->job, JOB_RUN_PREFIX, strlen(JOB_RUN_PREFIX)) == 0;
}

static bool is_peer(const telem_process *other, const telem_process *process)
{
    return other->state == TELEM_STATE_RUNNING && other->world_size == process->world_size &&
           other->job && strcmp(other->job, process->job) == 0;
}

static bool has_all_ranks_here(const struct prometheus_scrape *scrape, const telem_process *process)
{
    uint64_t world_size = process->world_size;
    uint64_t found = 0;

    if (world_size > scrape->snapshot_count)
        return false;

    bool *is_here = memory_or_exit(calloc(scrape->snapshot_count, sizeof(*is_here)));
    for (size_t i = 0; i < scrape->snapshot_count; i++) {
        const telem_process *other = telem_snapshot_process(scrape->snapshots[i], 0);

        if (is_peer(other, process) && other->rank < world_size && !is_here[other->rank]) {
            is_here[other->rank] = true;
            found++;
        }
    }
    free(is_here);
    return found == world_size;
}

/* What sets the ranks of a `telem run` apart from others, and is the same on all their hosts. */
static const char *find_launch(const struct prometheus_scrape *scrape, const telem_process *process)
{
    const char *mark = strchr(process->job, JOB_LAUNCH_MARK);

    if (mark)
        return mark + 1;
    return has_all_ranks_here(scrape, process) ? process->job : NULL;
}

static char *name_ranks(const struct prometheus_scrape *scrape, const telem_process *process)
{
    const char *launch = process->job ? find_launch(scrape, process) : NULL;
    struct text name = {0};

    text_add(&name, "ranks");
    if (process->world_size != TELEM_UNKNOWN)
        text_format(&name, ":%" PRIu64, process->world_size);
    if (launch)
        text_format(&name, "%c%s", JOB_LAUNCH_MARK, launch);
    return name.data;
}

void prometheus_add_group(struct text *labels, const struct prometheus_scrape *scrape,
                          const telem_process *process)
{
    /* `telem run` gives the job another name on each host. */
    bool has_common_name = process->job && !is_of_a_run(process);
    char *name = has_common_name || process->rank == TELEM_UNKNOWN ? member_group_name(process)
                                                                   : name_ranks(scrape, process);

    add_label(labels, "group", name);
    free(name);
}
