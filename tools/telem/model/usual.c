#include "model/usual.h"

#include <string.h>

#include "base/clock.h"

#define FIRST_TIME_LIMIT_NS (300 * NS_PER_SECOND)
enum { LONGEST_FACTOR = 3, STILL_DIVISOR = 10 };

static uint64_t least_limit_ns = 10 * NS_PER_SECOND;

uint64_t stall_after_ns(void)
{
    return least_limit_ns;
}

void stall_after_set(uint64_t ns)
{
    least_limit_ns = ns;
}

uint64_t still_after_ns(void)
{
    uint64_t share_ns = least_limit_ns / STILL_DIVISOR;

    return share_ns < NS_PER_SECOND ? share_ns : NS_PER_SECOND;
}

static uint64_t at_least_the_least(uint64_t ns)
{
    return ns > least_limit_ns ? ns : least_limit_ns;
}

uint64_t first_time_limit_ns(void)
{
    return at_least_the_least(FIRST_TIME_LIMIT_NS);
}

/* The index at which the timers of this name start, if there are any. */
static size_t find_timers(const telem_snapshot *snapshot, const char *name)
{
    const telem_metric key = {.kind = TELEM_KIND_TIMER, .name = name};
    size_t low = 0;
    size_t high = telem_snapshot_summary(snapshot)->metric_count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (telem_metric_compare(telem_snapshot_metric(snapshot, middle), &key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct usual usual_of(const telem_snapshot *life, const char *name)
{
    struct usual usual = {
        .median_ns = TELEM_UNKNOWN, .longest_ns = TELEM_UNKNOWN, .limit_ns = first_time_limit_ns()};
    const telem_metric *commonest = NULL;
    const telem_metric *timer;
    uint64_t longest_ns = 0;

    if (!name)
        return usual;
    for (size_t i = find_timers(life, name); (timer = telem_snapshot_metric(life, i)); i++) {
        if (timer->kind != TELEM_KIND_TIMER || strcmp(timer->name, name) != 0)
            break;
        if (timer->bucket_count == 0)
            continue;
        usual.count += timer->count;
        usual.total_ns += timer->total_ns;
        if (!commonest || timer->count > commonest->count)
            commonest = timer;
        if (timer->buckets[timer->bucket_count - 1].highest_ns > longest_ns)
            longest_ns = timer->buckets[timer->bucket_count - 1].highest_ns;
    }
    if (commonest && longest_ns < TELEM_UNKNOWN / LONGEST_FACTOR) {
        usual.median_ns = telem_metric_percentile(commonest, 50);
        usual.longest_ns = longest_ns;
        usual.limit_ns = at_least_the_least(LONGEST_FACTOR * longest_ns);
    }
    return usual;
}

static bool has_any_word(const char *name, const char *const *words)
{
    for (; name && *words; words++)
        if (strcasestr(name, *words))
            return true;
    return false;
}

/* As in the rule TelemRankSlow of prometheus/alerts.yml. */
bool is_named_for_peers(const char *name)
{
    static const char *const words[] = {"reduce", "gather", "scatter", "broadcast",
                                        "to_all", "toall",  "barrier", "send",
                                        "recv",   "wait",   NULL};

    return has_any_word(name, words);
}

bool is_named_for_rest(const char *name)
{
    static const char *const words[] = {"wait",    "idle",       "sleep",  "poll",
                                        "queue",   "accept",     "listen", "recv",
                                        "receive", "connection", NULL};
    static const char *const own_things[] = {"_lock", "mutex", "fence", NULL};

    return has_any_word(name, words) && !has_any_word(name, own_things);
}

bool is_named_for_step(const char *name)
{
    static const char *const words[] = {"step",  "batch",   "epoch", "train",
                                        "frame", "request", "task",  NULL};

    return has_any_word(name, words);
}

bool is_named_for_retry(const char *name)
{
    static const char *const words[] = {"retry", "backoff", "reconnect", NULL};
    static const char *const first_tries_too[] = {"with_", NULL};

    return has_any_word(name, words) && !has_any_word(name, first_tries_too);
}

bool is_named_idle(const char *name)
{
    static const char *const words[] = {"idle", "wait_for_request", NULL};

    return has_any_word(name, words);
}

bool is_named_for_beats(const char *name)
{
    static const char *const words[] = {"heartbeat", "keepalive", "keep_alive", "watchdog", NULL};

    return has_any_word(name, words);
}
