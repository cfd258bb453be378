/* The head of /api/view: how things stand, and what can be picked. */
#include <ctype.h>
#include <inttypes.h>

#include "base/json.h"
#include "text/board_notes.h"
#include "text/hosts.h"
#include "text/incomplete.h"
#include "text/units.h"
#include "text/verdict.h"
#include "web/api.h"

enum { NAMED_IN_NOTICE = 3 };

static size_t count_shown(const struct board *board, telem_state state)
{
    size_t count = 0;

    for (size_t i = 0; i < board->shown_count; i++)
        count += board_state(board, board->shown[i]) == state;
    return count;
}

/* Names the first few shown processes in this state. */
static void add_names(struct text *out, const struct board *board, telem_state state)
{
    size_t count = count_shown(board, state);
    size_t named = 0;

    for (size_t i = 0; i < board->shown_count && named < NAMED_IN_NOTICE; i++) {
        if (board_state(board, board->shown[i]) != state)
            continue;
        if (named > 0)
            text_add(out, "; ");
        api_name(out, board->shown[i]->process);
        named++;
    }
    if (count > named)
        text_format(out, " and %zu more", count - named);
}

static void add_notice(struct text *out, const struct board *board)
{
    bool running = count_shown(board, TELEM_STATE_RUNNING) > 0;

    if (board->shown_count == 0 && board->choice.from_ns) {
        text_add(out, "The server's history has no process in the selected stretch.");
    } else if (board->shown_count == 0) {
        text_add(out, "No such process is recording. One that starts will show here.");
    } else if (board->is_copy) {
        board_copy_note(out, board);
    } else if (board->verdicts.count > 0 && board->verdicts.at->finding == JOB_FAILED) {
        /* The verdict says who failed first, and the others were only ended after it. */
        text_add(out, running ? "" : "These are the last figures.");
    } else if (count_shown(board, TELEM_STATE_DEAD) > 0) {
        add_names(out, board, TELEM_STATE_DEAD);
        text_add(out, " died without an orderly exit.");
        if (!running)
            text_add(out, " These are the last figures.");
    } else if (!running) {
        add_names(out, board, TELEM_STATE_EXITED);
        text_add(out, " exited. These are the final figures.");
    }
}

static bool are_all_stale(const struct board *board)
{
    for (size_t i = 0; i < board->shown_count; i++)
        if (member_runs(board->shown[i]) && !board->shown[i]->process->joined.stale)
            return false;
    return true;
}

static const char *state_of(const struct board *board)
{
    if (board->is_copy && board->shown_count > 0)
        return "copy";
    if (count_shown(board, TELEM_STATE_RUNNING) > 0)
        return are_all_stale(board) ? "stale" : "running";
    if (count_shown(board, TELEM_STATE_DEAD) > 0)
        return "dead";
    return board->shown_count > 0 ? "exited" : "waiting";
}

static void add_process(struct text *out, const struct board *board, const struct member *member)
{
    const telem_process *process = member->process;
    bool is_idle = member_is_idle(member) && !board->is_copy;
    struct text name = {0};

    api_name(&name, process);
    json_begin(out, NULL);
    json_text(out, "id", process->id);
    api_take_text(out, "name", &name);
    json_uint(out, "pid", process->pid);
    json_text(out, "state", is_idle ? "idle" : telem_state_name(board_state(board, member)));
    json_flag(out, "chosen", member == board->chosen);
    json_known(out, "rank", process->rank);
    json_text(out, "group", member->group);
    json_flag(out, "leads", board_leads_rank(board, member));
    json_end(out);
}

static void add_choices(struct text *out, const struct board *board)
{
    uint64_t since_ns = UINT64_MAX;

    json_begin_list(out, "processes");
    for (size_t i = 0; i < board->listed_count; i++) {
        add_process(out, board, board->listed[i]);
        if (board->listed[i]->process->start_ns < since_ns)
            since_ns = board->listed[i]->process->start_ns;
    }
    json_end_list(out);
    /* The reader of the rings may put a copy a little earlier. */
    json_uint(out, "since", since_ns < NS_PER_MS ? 0 : since_ns / NS_PER_MS - 1);
    json_begin_list(out, "targets");
    for (size_t i = 0; i < board->histories->group_count; i++)
        json_text(out, NULL, board->histories->groups[i].name);
    json_end_list(out);
    json_uint(out, "past", board->of_ended_runs);
}

static void add_timeline_note(struct text *out, const struct board *board)
{
    uint64_t ringless = board->chosen ? 0 : board->folded_count;

    for (size_t i = 0; i < board->shown_count; i++)
        ringless += !board->shown[i]->listed;
    if (hosts_tell_of_clocks(out, board->figures)) {
        out->data[0] = (char)toupper(out->data[0]);
        text_add_char(out, '.');
    }
    if (ringless > 0)
        text_format(out, "%sThe rings of %s ended %s are gone.", out->length ? " " : "",
                    units_count(ringless).text, PLURAL(ringless, "process", "processes"));
}

void api_status(const struct page_view *view)
{
    const struct board *board = &view->board;
    struct text *out = view->out;
    struct text text = {0};

    json_text(out, "state", state_of(board));
    add_notice(&text, board);
    api_take_text(out, "notice", &text);
    verdicts_json(out, &board->verdicts);
    incomplete_banners_json(out, board->figures);
    board_incomplete_names(&text, board);
    api_take_text(out, "incomplete_in", &text);
    add_timeline_note(&text, board);
    api_take_text(out, "timeline_note", &text);
    api_remarks(out, board->follower);
    add_choices(out, board);
}
