#include "text/hosts.h"

#include <inttypes.h>

#include "model/hosts.h"
#include "text/units.h"

enum { MOST_NAMED = 4 };

static void add_ranks(struct text *out, const struct rank_ranges *set)
{
    uint64_t unnamed = set->count;

    if (set->range_count == 0)
        text_format(out, "%s ", units_count(set->count).text);
    text_add(out, PLURAL(set->count, "rank", "ranks"));
    for (size_t i = 0; i < set->range_count && i < MOST_NAMED; i++) {
        struct rank_range range = set->ranges[i];

        text_format(out, "%s%" PRIu64, i ? ", " : " ", range.first);
        if (range.last > range.first)
            text_format(out, " to %" PRIu64, range.last);
        unnamed -= range.last - range.first + 1;
    }
    if (set->range_count > MOST_NAMED)
        text_format(out, " and %s more", units_count(unnamed).text);
    if (set->count < set->world_size)
        text_format(out, " of %" PRIu64, set->world_size);
}

static void add_present_ranks(struct text *out, const telem_snapshot *snapshot, bool if_whole)
{
    struct rank_ranges present = ranks_present(snapshot);

    if (present.count > 0 && (if_whole || present.count < present.world_size)) {
        text_add(out, " of ");
        add_ranks(out, &present);
    }
    free(present.ranges);
}

void hosts_describe(struct text *out, const telem_snapshot *snapshot)
{
    struct list hosts = hosts_of(snapshot, ALL_HOSTS);
    uint32_t runs = runs_of(snapshot);

    add_present_ranks(out, snapshot, true);
    if (hosts.count > 0)
        text_format(out, " on %s %s", units_count(hosts.count).text,
                    PLURAL(hosts.count, "host", "hosts"));
    if (runs > 1)
        text_format(out, " in %" PRIu32 " runs", runs);
    free((void *)hosts.at);
}

void hosts_describe_part(struct text *out, const telem_snapshot *snapshot)
{
    add_present_ranks(out, snapshot, false);
}

void hosts_name_absent_ranks(struct text *out, const telem_snapshot *snapshot)
{
    struct rank_ranges absent = ranks_absent(snapshot);

    if (absent.count > 0) {
        text_add(out, " (");
        add_ranks(out, &absent);
        text_add(out, ")");
    }
    free(absent.ranges);
}

void hosts_name_stale(struct text *out, const telem_snapshot *snapshot)
{
    struct list hosts = hosts_of(snapshot, STALE_HOSTS);

    for (size_t i = 0; i < hosts.count && i < MOST_NAMED; i++)
        text_format(out, "%s%s", i ? ", " : " (", ((const telem_process *)hosts.at[i])->host);
    if (hosts.count > MOST_NAMED)
        text_format(out, " and %s more", units_count(hosts.count - MOST_NAMED).text);
    if (hosts.count > 0)
        text_add(out, ")");
    free((void *)hosts.at);
}

static void add_skew(struct text *out, const telem_process *process)
{
    int64_t skew_ns = process->joined.clock_skew_ns;
    uint64_t size_ns = skew_ns > 0 ? (uint64_t)skew_ns : -(uint64_t)skew_ns;

    text_format(out, "%s is %s %s", process->host, units_duration(size_ns).text,
                skew_ns > 0 ? "ahead" : "behind");
}

bool hosts_tell_of_clocks(struct text *out, const telem_snapshot *snapshot)
{
    struct list hosts = hosts_of(snapshot, SKEWED_HOSTS);

    for (size_t i = 0; i < hosts.count && i < MOST_NAMED; i++) {
        text_add(out, i ? ", " : "the hosts' clocks seem to disagree (");
        add_skew(out, hosts.at[i]);
    }
    if (hosts.count > MOST_NAMED)
        text_format(out, " and %s more", units_count(hosts.count - MOST_NAMED).text);
    if (hosts.count > 0)
        text_add(out, "), so their records do not line up; durations are not affected");
    free((void *)hosts.at);
    return hosts.count > 0;
}
