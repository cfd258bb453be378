#include "model/collectives.h"

#include <stdlib.h>
#include <string.h>

#include "base/keyed.h"
#include "model/record.h"

#define TIMER_PREFIX "torch."
#define ENTERED "torch.collectives"

struct candidate {
    struct held_collective held;
    bool is_cause; /* an absent rank waits in no other collective */
};

/* The labels of the gauge ENTERED, which snapshots sort by key. */
enum { COLLECTIVE_LABEL, GROUP_LABEL, LABEL_COUNT };

static uint64_t level_of(const telem_metric *gauge)
{
    return gauge && gauge->level > 0 && gauge->level < 0x1p63 ? (uint64_t)gauge->level : 0;
}

/* Whether the metric counts the collectives of the name that the rank waits in. */
static bool is_awaited(const struct position *position, const telem_metric *metric)
{
    if (!position->span || metric->kind != TELEM_KIND_GAUGE || metric->label_count != LABEL_COUNT ||
        strcmp(metric->name, ENTERED) != 0)
        return false;

    const char *span = position->span->name;

    return span && strncmp(span, TIMER_PREFIX, strlen(TIMER_PREFIX)) == 0 &&
           strcmp(span + strlen(TIMER_PREFIX), metric->labels[COLLECTIVE_LABEL].value) == 0;
}

/* These come first among a rank's metrics. NULL past the last. */
static const telem_metric *counter_or_gauge(const struct position *position, size_t index)
{
    const telem_metric *metric = telem_snapshot_metric(position->snapshot, index);

    return metric && metric->kind <= TELEM_KIND_GAUGE ? metric : NULL;
}

static bool waits_in_any(const struct position *position)
{
    const telem_metric *metric;

    for (size_t i = 0; (metric = counter_or_gauge(position, i)); i++)
        if (is_awaited(position, metric))
            return true;
    return false;
}

/* Asks every member of its group about the last collective that the gauge has counted. */
static struct candidate ask_group(const telem_metric *gauge, const struct list *leaders)
{
    const telem_label *group = &gauge->labels[GROUP_LABEL];
    struct candidate candidate = {.held = {.name = gauge->labels[COLLECTIVE_LABEL].value,
                                           .group = group->value,
                                           .number = level_of(gauge)}};
    struct held_collective *held = &candidate.held;

    for (size_t i = 0; i < leaders->count; i++) {
        const struct position *rank = leaders->at[i];
        const telem_metric *size =
            telem_snapshot_find(rank->snapshot, TELEM_KIND_GAUGE, "torch.group_size", group, 1);
        const telem_metric *own = telem_snapshot_lookup(rank->snapshot, gauge);

        if (!size)
            continue;
        held->group_size = level_of(size);
        if (level_of(own) < held->number) {
            list_add(&held->absent.processes, rank->process);
            candidate.is_cause |= !waits_in_any(rank);
        } else if (own && level_of(own) == held->number && is_awaited(rank, own)) {
            held->waiting++;
            held->still_waits |= rank->process->state == TELEM_STATE_RUNNING;
        }
    }
    return candidate;
}

static bool is_first_asked(struct keyed *asked, const telem_metric *gauge)
{
    bool added;

    keyed_text(asked, gauge->labels[COLLECTIVE_LABEL].value);
    keyed_text(asked, gauge->labels[GROUP_LABEL].value);
    keyed_number(asked, level_of(gauge));
    keyed_get(asked, 1, &added);
    return added;
}

static void keep_better(struct candidate *best, struct candidate other)
{
    bool is_better = !best->held.name || other.is_cause > best->is_cause ||
                     (other.is_cause == best->is_cause && other.held.waiting > best->held.waiting);

    if (other.held.absent.processes.count > 0 && is_better) {
        rank_set_free(&best->held.absent);
        *best = other;
    } else {
        rank_set_free(&other.held.absent);
    }
}

struct held_collective collective_held_up(struct ranks *ranks)
{
    struct candidate best = {0};
    struct keyed asked = {0};

    for (size_t i = 0; i < ranks->leaders.count; i++) {
        const struct position *rank = ranks->leaders.at[i];
        const telem_metric *metric;

        for (size_t j = 0; (metric = counter_or_gauge(rank, j)); j++)
            if (is_awaited(rank, metric) && is_first_asked(&asked, metric))
                keep_better(&best, ask_group(metric, &ranks->leaders));
    }
    keyed_free(&asked, NULL);
    rank_set_finish(&best.held.absent, &ranks->ranks_by_host);
    return best.held;
}
