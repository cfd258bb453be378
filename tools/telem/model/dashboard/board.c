#include "model/dashboard/board.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "model/dashboard/pace.h"
#include "model/record.h"

#define IDLE_NS (5 * NS_PER_SECOND)
/* A stretch is compared with as long a time before it, and at least with this. */
#define SHORTEST_BEFORE_NS (10 * NS_PER_SECOND)
/* In a longer list, those that need a look move to its head. */
enum { FIT_ON_24_LINES = 8 };

static const struct history no_history;

uint64_t board_now_ns(const struct board *board, const struct member *member)
{
    uint64_t own_ns = member->process->now_ns;
    uint64_t present_ns = board->follower->present_ns;
    bool is_current = member_runs(member) && !member->process->joined.stale;

    return is_current || own_ns > present_ns ? own_ns : present_ns;
}

bool member_is_idle(const struct member *member)
{
    uint64_t latest_ns = member_activity(member).latest_ns;

    return member_runs(member) && latest_ns && member->process->now_ns >= latest_ns + IDLE_NS;
}

bool board_is_odd(const struct board *board, const struct member *member)
{
    return verdicts_blame(&board->verdicts, member->process);
}

/* Helpers inherit their parent's rank, so the lead is the oldest of the latest run. */
static bool leads_rather_than(const struct member *member, const struct member *other)
{
    bool of_later_run = member->process->start_ns > other->alive_ns;
    bool older = member->process->start_ns < other->process->start_ns;
    bool overlaps = member->alive_ns > other->process->start_ns;

    return of_later_run || (older && overlaps);
}

/* `group` may be NULL. */
static struct member *lead_among(struct member *const *members, size_t count, const char *group,
                                 uint64_t rank)
{
    struct member *lead = NULL;

    for (size_t i = 0; rank != TELEM_UNKNOWN && i < count; i++) {
        struct member *member = members[i];

        if (member->process->rank != rank || member_is_past(member))
            continue;
        if (group && strcmp(member->group, group) != 0)
            continue;
        if (!lead || leads_rather_than(member, lead))
            lead = member;
    }
    return lead;
}

bool board_leads_rank(const struct board *board, const struct member *member)
{
    return member ==
           lead_among(board->listed, board->listed_count, member->group, member->process->rank);
}

/* The newest process that took its place after its run had ended. */
static struct member *successor_or_itself(const struct follower *follower, struct member *member)
{
    struct member *newest = member;

    if (!member->of_ended_run)
        return member;
    for (size_t i = 0; i < follower->count; i++) {
        struct member *other = follower->members[i];

        if (member_is_restart_of(other, member) &&
            other->process->start_ns > newest->process->start_ns)
            newest = other;
    }
    return newest;
}

/* The member that the choice comes to, or NULL. */
static struct member *find_chosen(const struct follower *follower, const struct choice *choice)
{
    struct member *chosen = follower_member(follower, choice->process);
    const char *group = choice->rank_in ? choice->rank_in : choice->target;

    if (choice->rank != TELEM_UNKNOWN && !(chosen && choice->ended_runs))
        chosen = lead_among(follower->members, follower->count, group, choice->rank);
    if (!chosen || choice->ended_runs || choice->from_ns)
        return chosen;
    if (choice->target && !chosen->is_superseded)
        return chosen;
    return successor_or_itself(follower, chosen);
}

/* A target that is chosen stays as it ended, whatever else has run since. */
static bool is_of_ended_run(const struct board *board, const struct member *member)
{
    return board->choice.target ? member->is_superseded : member->of_ended_run;
}

static bool needs_a_look(const struct board *board, const struct member *member)
{
    if (board->listed_count <= FIT_ON_24_LINES)
        return false;
    if (board->verdicts.count > 0 && board->verdicts.at->finding <= JOB_SILENT)
        return board_is_odd(board, member);
    return member_is_idle(member);
}

static int compare_listed(const void *left_item, const void *right_item, void *board)
{
    const struct member *left = *(struct member *const *)left_item;
    const struct member *right = *(struct member *const *)right_item;
    int order = needs_a_look(board, right) - needs_a_look(board, left);

    if (!order)
        order = left->of_ended_run - right->of_ended_run;
    if (!order)
        order = compare_numbers(left->process->rank, right->process->rank);
    return order ? order : member_compare(left, right);
}

static void narrow_to_stretch(void *context, const telem_process *process, telem_metric *timer)
{
    const struct board *board = context;
    const struct member *member = follower_member(board->follower, process->id);
    struct history_total total = history_total(member_history(member), period_key(timer),
                                               board->choice.from_ns, board->choice.to_ns);

    timer->count = total.count;
    timer->total_ns = total.total_ns;
}

static void compare_ranks(struct board *board)
{
    const telem_snapshot **lives = memory_zeroed(board->listed_count + 1, sizeof(void *));
    bool of_stretch = board->choice.from_ns != 0;
    size_t count = 0;

    for (size_t i = 0; i < board->listed_count; i++)
        if (of_stretch || !is_of_ended_run(board, board->listed[i]))
            lives[count++] = board->listed[i]->life;
    board->verdicts = verdicts_of(lives, count, of_stretch ? narrow_to_stretch : NULL, board);
    free(lives);
}

static bool is_in_view(const struct board *board, const struct member *member)
{
    const struct choice *choice = &board->choice;

    if (member == board->chosen)
        return true;
    if (!choice->from_ns)
        return choice->ended_runs || !is_of_ended_run(board, member);
    /* A copy's times are not those of our history. */
    if (!member->process->saved && member->process->start_ns > choice->to_ns)
        return false;
    return member_runs(member) || member->seen_ns >= choice->from_ns;
}

/* Lists the processes that are in view, and adds them and the pasts that are to `summed`. */
static void list_members(struct board *board, struct list *summed)
{
    const struct follower *follower = board->follower;
    const char *target = board->choice.target;

    board->listed = memory_zeroed(follower->count + 1, sizeof(void *));
    for (size_t i = 0; i < follower->count; i++) {
        struct member *member = follower->members[i];

        if (target && strcmp(member->group, target) != 0)
            continue;
        if (is_of_ended_run(board, member))
            board->of_ended_runs += member_is_past(member) ? member->process->folded : 1;
        if (!is_in_view(board, member))
            continue;
        list_add(summed, member);
        if (member_is_past(member)) {
            board->folded_count += member->process->folded;
            continue;
        }
        board->listed[board->listed_count++] = member;
    }
}

telem_state board_state(const struct board *board, const struct member *member)
{
    if (member->is_dismissed && verdicts_tell_death(&board->verdicts, member->process))
        return TELEM_STATE_DEAD;
    return member_state(member);
}

static void count_states(struct board *board)
{
    for (size_t i = 0; i < board->listed_count; i++) {
        const struct member *member = board->listed[i];

        if (member_runs(member) && member->process->joined.stale) {
            board->stale_count++;
            continue;
        }
        board->states[board_state(board, member)]++;
        board->idle_count += member_is_idle(member);
    }
}

static const struct history *history_of_target(const struct histories *histories,
                                               const char *target)
{
    const struct group *group = histories_group(histories, target);

    if (!target)
        return &histories->all;
    return group ? &group->history : &no_history;
}

/* `group` may be NULL for all. */
static uint64_t missing_from(const struct board *board, const char *group)
{
    const struct group *found = histories_group(board->histories, group);

    return found ? found->missing : follower_missing(board->follower);
}

/* One process, or none if the chosen rank has none. */
static void show_chosen(struct board *board, struct kept_sum *sum)
{
    const struct member *chosen = board->chosen;

    board->shown = &board->chosen;
    board->shown_count = chosen ? 1 : 0;
    board->history = chosen ? member_history(chosen) : &no_history;
    board->figures = kept_sum_of(sum, board->follower, board->shown, board->shown_count,
                                 missing_from(board, chosen ? chosen->group : NULL));
}

static void show_all(struct board *board, struct kept_sum *sum, const struct list *summed)
{
    board->shown = board->listed;
    board->shown_count = board->listed_count;
    board->history = history_of_target(board->histories, board->choice.target);
    board->figures = kept_sum_of(sum, board->follower, (struct member *const *)summed->at,
                                 summed->count, missing_from(board, board->choice.target));
}

/* What a host has done arrives with its next copy, so renewals set a pace too. */
static void find_pace(struct board *board)
{
    board->leader = pace_leader(board->figures);
    board->pace_ns = pace_of(board->history, board->leader);
    for (size_t i = 0; i < board->shown_count; i++) {
        uint64_t renewal_ns = board->shown[i]->process->joined.renewal_ns;

        if (renewal_ns > board->pace_ns)
            board->pace_ns = renewal_ns;
    }
}

static void find_stretch(struct board *board)
{
    const struct history *history = board->history;

    board->stretch = history_stretch(history, board->choice.from_ns, board->choice.to_ns);
    if (board->stretch.end_ns == 0 || board->stretch.start_ns == history->periods[0].start_ns)
        return;

    uint64_t start_ns = board->stretch.start_ns;
    uint64_t length_ns = board->stretch.end_ns - start_ns;

    if (length_ns < SHORTEST_BEFORE_NS)
        length_ns = SHORTEST_BEFORE_NS;
    board->before =
        history_stretch(history, start_ns > length_ns ? start_ns - length_ns : 0, start_ns);
}

void board_open(struct board *board, const struct follower *follower,
                const struct histories *histories, struct kept_sum *sum,
                const struct choice *choice)
{
    struct list summed = {0};

    *board = (struct board){.follower = follower, .histories = histories, .choice = *choice};
    board->is_copy = follower_reads_copies(follower) && !histories->has_moved;
    if (board->is_copy)
        board->choice.from_ns = 0;
    board->chosen = find_chosen(follower, &board->choice);
    list_members(board, &summed);
    compare_ranks(board);
    count_states(board);
    qsort_r(board->listed, board->listed_count, sizeof(void *), compare_listed, board);
    if (choice->rank != TELEM_UNKNOWN || board->chosen)
        show_chosen(board, sum);
    else
        show_all(board, sum, &summed);
    if (board->is_copy)
        board->history = &no_history;
    find_pace(board);
    if (board->choice.from_ns)
        find_stretch(board);
    free(summed.at);
}

void board_close(struct board *board)
{
    verdicts_free(&board->verdicts);
    period_free(&board->stretch);
    period_free(&board->before);
    free(board->listed);
}

/* The history of an ended process stops with it. */
static bool has_stopped(const struct board *board, const struct history *history)
{
    return history->count > 0 && history_newest(history)->end_ns < board->histories->recorded_ns;
}

struct point board_point(const struct board *board, const struct history *history, uint64_t key,
                         bool gauge, struct point *trend)
{
    const struct choice *choice = &board->choice;

    if (board->is_copy)
        history = &no_history;
    pace_trend(history, key, gauge, board->pace_ns, trend, HISTORY_RECENT);
    if (!choice->from_ns)
        return has_stopped(board, history) ? (struct point){0, 0} : trend[HISTORY_RECENT - 1];
    if (history == board->history)
        return history_point(&board->stretch, key, gauge);
    return history_total_point(history_total(history, key, choice->from_ns, choice->to_ns));
}

struct point board_copy_point(const telem_snapshot *figures, const telem_tally *tally)
{
    return history_total_point((struct history_total){
        .count = tally->count ? tally->count : tally->value,
        .total_ns = tally->total_ns,
        .length_ns = known_or_zero(telem_snapshot_summary(figures)->duration_ns)});
}
