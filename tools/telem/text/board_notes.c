#include "text/board_notes.h"

#include <time.h>

#include "base/clock.h"
#include "base/keyed.h"
#include "model/late.h"
#include "text/hosts.h"
#include "text/rank_set.h"
#include "text/units.h"

enum { MOST_NAMED = 3 };

static void add_hosts(struct text *out, const struct board *board)
{
    struct keyed hosts = {0};

    for (size_t i = 0; i < board->shown_count; i++) {
        const char *host = board->shown[i]->process->host;
        size_t known = keyed_count(&hosts);

        keyed_intern_text(&hosts, host);
        if (keyed_count(&hosts) > known && known < MOST_NAMED)
            text_format(out, "%s%s", known ? ", " : " from ", host);
    }
    if (keyed_count(&hosts) > MOST_NAMED)
        text_format(out, " and %zu more", keyed_count(&hosts) - MOST_NAMED);
    keyed_free(&hosts, NULL);
}

void board_copy_note(struct text *out, const struct board *board)
{
    if (!board->is_copy || board->shown_count == 0)
        return;

    uint64_t unix_ns = process_unix_ns(board->shown[0]->process, board->follower->present_ns);
    time_t seconds = (time_t)(unix_ns / NS_PER_SECOND);
    struct tm local;
    char date[64];

    text_add(out, "A saved copy");
    add_hosts(out, board);
    if (localtime_r(&seconds, &local) && strftime(date, sizeof(date), "%F %T %Z", &local))
        text_format(out, ", as of %s", date);
    text_format(out, ". Rates are means over its %s.",
                units_duration(telem_snapshot_summary(board->figures)->duration_ns).text);
}

void board_hosts(struct text *out, const struct board *board)
{
    if (board->chosen)
        return;
    if (follower_reads_copies(board->follower))
        hosts_describe(out, board->figures);
    else
        hosts_describe_part(out, board->figures);
}

bool figures_have_loss(const telem_snapshot *figures)
{
    const telem_cause *cause;

    for (size_t i = 0; (cause = telem_snapshot_incomplete(figures, i)); i++)
        if (!cause_is_late(cause))
            return true;
    return false;
}

void board_incomplete_names(struct text *out, const struct board *board)
{
    struct list lossy = {0};

    for (size_t i = 0; i < board->shown_count; i++)
        if (figures_have_loss(board->shown[i]->life))
            list_add(&lossy, board->shown[i]->process);
    if (lossy.count == board->shown_count)
        lossy.count = 0;
    for (size_t i = 0; i < lossy.count && i < MOST_NAMED; i++) {
        text_add(out, i ? "; " : "");
        name_briefly(out, lossy.at[i]);
    }
    if (lossy.count > MOST_NAMED)
        text_format(out, " and %zu more", lossy.count - MOST_NAMED);
    free(lossy.at);
}
