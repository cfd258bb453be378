#include "text/rank_set.h"

#include <inttypes.h>

#include "base/json.h"
#include "text/names.h"
#include "text/units.h"

enum { MOST_NAMED = 4, MOST_HOSTS = 2 };

void name_briefly(struct text *out, const telem_process *process)
{
    if (process->rank != TELEM_UNKNOWN) {
        name_rank(out, process);
        return;
    }
    text_format(out, "%s (", process->name ? process->name : "-");
    name_pid(out, process);
    text_add_char(out, ')');
}

static bool has_ranks(const struct rank_set *set)
{
    return rank_set_at(set, 0)->rank != TELEM_UNKNOWN;
}

static void add_rest(struct text *out, size_t count, size_t named)
{
    if (count > named)
        text_format(out, " and %s more", units_count(count - named).text);
}

static void add_numbers(struct text *out, const struct rank_set *set)
{
    size_t count = set->processes.count;

    if (set->is_range && count > 2) {
        text_format(out, "ranks %" PRIu64 " to %" PRIu64, rank_set_at(set, 0)->rank,
                    rank_set_at(set, count - 1)->rank);
        return;
    }
    text_add(out, has_ranks(set) ? "ranks" : "pids");
    for (size_t i = 0; i < count && i < MOST_NAMED; i++) {
        const telem_process *process = rank_set_at(set, i);

        text_format(out, "%s %" PRIu64, i ? "," : "",
                    has_ranks(set) ? process->rank : process->pid);
    }
    add_rest(out, count, MOST_NAMED);
}

static void add_hosts(struct text *out, const struct list *hosts)
{
    for (size_t i = 0; i < hosts->count && i < MOST_HOSTS; i++)
        text_format(out, "%s%s", i ? ", " : "", (const char *)hosts->at[i]);
    add_rest(out, hosts->count, MOST_HOSTS);
}

void name_ranks(struct text *out, const struct rank_set *set)
{
    if (set->processes.count == 1) {
        name_briefly(out, rank_set_at(set, 0));
        return;
    }
    if (set->is_whole_hosts) {
        text_add(out, PLURAL(set->hosts.count, "host ", "hosts "));
        add_hosts(out, &set->hosts);
        text_add(out, " (");
        add_numbers(out, set);
        text_add_char(out, ')');
        return;
    }
    add_numbers(out, set);
    if (set->hosts.count > 0) {
        text_add(out, " on ");
        add_hosts(out, &set->hosts);
    }
}

void name_rank_count(struct text *out, const struct rank_set *set)
{
    if (set->processes.count == 1)
        name_ranks(out, set);
    else
        text_format(out, "%s %s", units_count(set->processes.count).text,
                    has_ranks(set) ? "ranks" : "processes");
}

bool ranks_are_one(const struct rank_set *set)
{
    return set->is_whole_hosts ? set->hosts.count == 1 : set->processes.count == 1;
}

void rank_json(struct text *out, const telem_process *process)
{
    json_known(out, "rank", process->rank);
    json_uint(out, "pid", process->pid);
    json_text(out, "host", process->host);
}

void ranks_json(struct text *out, const char *key, const struct rank_set *set)
{
    json_begin_list(out, key);
    for (size_t i = 0; i < set->processes.count; i++) {
        json_begin(out, NULL);
        rank_json(out, rank_set_at(set, i));
        json_end(out);
    }
    json_end_list(out);
}
