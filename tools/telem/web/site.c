#include "web/site.h"

#include <malloc.h>

#include "base/clock.h"

/* In per cent of a core: the most for a reading a second, and the share of a larger target. */
enum { MOST_EACH_SECOND = 5, LARGE_TARGET_SHARE = 3 };
/* What is kept for a page goes after this long. A browser lets a hidden one ask once a minute. */
#define UNUSED_NS (300 * NS_PER_SECOND)

int site_read(struct site *site, unsigned take_flags)
{
    kept_sum_forget(&site->sum);
    site->follower.running_flags = TELEM_TAKE_NO_EVENTS | take_flags;
    return follower_read(&site->follower, clock_now_ns());
}

/*
 * A reading after a long rest finds more that has changed, and is dearer. So the cheapest of the
 * last few decides, or one slow reading would make all later ones slow.
 */
static uint64_t time_to_next_ns(struct site *site, uint64_t used_ns)
{
    uint64_t least_ns = used_ns;

    site->reading_costs_ns[site->reading_count++ % SITE_COSTS_KEPT] = used_ns;
    for (size_t i = 0; i < SITE_COSTS_KEPT; i++)
        if (site->reading_costs_ns[i] < least_ns)
            least_ns = site->reading_costs_ns[i];
    if (least_ns <= NS_PER_SECOND * MOST_EACH_SECOND / 100)
        return NS_PER_SECOND;
    return least_ns * 100 / LARGE_TARGET_SHARE;
}

/*
 * Processes that come and go leave holes in the heap, which would stay at its largest ever. The
 * readers let go of one only some readings after its end.
 */
static void return_freed_memory(struct site *site)
{
    enum { READINGS_TO_LET_GO = 3 };

    if (site->known_changes != site->follower.changes)
        site->changed_at = site->reading_count;
    site->known_changes = site->follower.changes;
    if (site->reading_count - site->changed_at <= READINGS_TO_LET_GO)
        malloc_trim(0);
}

uint64_t site_refresh(struct site *site)
{
    uint64_t used_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);

    pthread_mutex_lock(&site->figures_lock);
    uint64_t now_ns = clock_now_ns();
    uint64_t unused_ns = now_ns > UNUSED_NS ? now_ns - UNUSED_NS : 0;

    site->follower.running_flags = TELEM_TAKE_NO_EVENTS | TELEM_TAKE_FOR_SUM | TELEM_TAKE_NO_ROWS;
    histories_record(&site->histories, &site->follower, now_ns);
    kept_sum_forget_unless_dear(&site->sum, &site->follower);
    kept_rows_forget(&site->rows, now_ns);
    if (site->pause.used_ns < unused_ns)
        pause_end(&site->pause);
    return_freed_memory(site);
    pthread_mutex_unlock(&site->figures_lock);
    /* This reader too must let go of segments that were removed. */
    if (pthread_mutex_trylock(&site->rings_lock) == 0) {
        ring_readings_forget(&site->readings, unused_ns);
        telem_reader_refresh(site->rings, NULL);
        pthread_mutex_unlock(&site->rings_lock);
    }
    used_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - used_ns;
    return now_ns + time_to_next_ns(site, used_ns);
}

void site_free(struct site *site)
{
    short_names_free(&site->names);
    kept_rows_forget(&site->rows, UINT64_MAX);
    pause_end(&site->pause);
    ring_readings_forget(&site->readings, UINT64_MAX);
    telem_reader_close(site->rings);
    kept_sum_forget(&site->sum);
    histories_free(&site->histories);
    follower_free(&site->follower);
}

bool site_is_recent(const struct site *site, const struct member *member)
{
    return member_runs(member) || site->follower.read_ns - member->seen_ns < site->linger_ns;
}
