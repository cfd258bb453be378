#include "top/view.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "report/span_totals.h"

static void remember(struct view *view, const struct member *member)
{
    bool by_rank = member && board_leads_rank(&view->board, member);

    free((char *)view->choice.process);
    free((char *)view->choice.rank_in);
    view->choice.process = member ? memory_copy_string(member->process->id) : NULL;
    view->choice.rank_in = by_rank ? memory_copy_string(member->group) : NULL;
    view->choice.rank = by_rank ? member->process->rank : TELEM_UNKNOWN;
}

static void reopen(struct view *view)
{
    span_tree_free(&view->tree);
    board_close(&view->board);
    board_open(&view->board, &view->follower, &view->histories, &view->sum, &view->choice);
    view->tree = span_totals_tree(view->board.figures);
    if (view->board.chosen)
        remember(view, view->board.chosen);
}

void view_refresh(struct view *view)
{
    histories_record(&view->histories, &view->follower, clock_now_ns());
    kept_sum_forget(&view->sum);
    view->date = time(NULL);
    reopen(view);
}

void view_zero(struct view *view, bool from_now)
{
    view_refresh(view);
    if (from_now)
        follower_set_mark(&view->follower, MARK_ZERO);
    else
        follower_clear_zero(&view->follower);
    kept_sum_forget(&view->sum);
    reopen(view);
}

size_t view_position(const struct view *view)
{
    for (size_t i = 0; i < view->board.listed_count; i++)
        if (view->board.listed[i] == view->board.chosen)
            return i + 1;
    return 0;
}

void view_choose(struct view *view, size_t position)
{
    bool listed = position > 0 && position <= view->board.listed_count;

    remember(view, listed ? view->board.listed[position - 1] : NULL);
    reopen(view);
}

struct rows view_rows(const struct view *view, enum section section)
{
    struct arrangement arrangement = view->arrangement;

    arrangement.filter = text_string(&view->filter);
    return rows_of(&view->board, section, &arrangement);
}

void view_free(struct view *view)
{
    remember(view, NULL);
    span_tree_free(&view->tree);
    board_close(&view->board);
    kept_sum_forget(&view->sum);
    histories_free(&view->histories);
    follower_free(&view->follower);
    text_free(&view->filter);
}
