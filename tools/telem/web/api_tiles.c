/* The headline figures of /api/view. The page leaves out a tile whose figure is empty. */
#include <math.h>

#include "base/json.h"
#include "model/torch.h"
#include "text/board_columns.h"
#include "text/board_notes.h"
#include "text/names.h"
#include "text/units.h"
#include "web/api.h"

#define RECENT_NS (10 * NS_PER_SECOND)

/* The leader's samples of the last few seconds, or none if the view is not of the present. */
static struct history_total recent_total(const struct board *board, uint64_t key)
{
    uint64_t length_ns = 4 * board->pace_ns > RECENT_NS ? 4 * board->pace_ns : RECENT_NS;
    uint64_t now_ns = board->histories->recorded_ns;

    if (board->states[TELEM_STATE_RUNNING] == 0 || now_ns < length_ns)
        return (struct history_total){0};
    return history_total(board->history, key, now_ns - length_ns, now_ns);
}

static void add_step_tile(const struct page_view *view)
{
    const struct board *board = &view->board;
    const struct row *row = page_view_row(view, board->leader);
    const struct choice *choice = &board->choice;
    struct text detail = {0};

    if (!row || board->leader->kind != TELEM_KIND_TIMER) {
        json_text(view->out, "step-mean", "");
        return;
    }

    struct history_total total =
        choice->from_ns ? history_total(board->history, row->key, choice->from_ns, choice->to_ns)
                        : recent_total(board, row->key);
    if (choice->from_ns) {
        text_format(&detail, "mean of %s in the stretch", units_count(total.count).text);
    } else if (total.count > 0) {
        text_format(&detail, "mean of the last %s · %s overall", units_age(total.length_ns).text,
                    units_duration(row->figures.mean_ns).text);
    } else {
        total = (struct history_total){board->leader->timed_count, board->leader->total_ns};
        text_format(&detail, "mean of all %s", units_count(total.count).text);
    }
    json_text(view->out, "step-name",
              text_string(&short_names_find(&view->request->site->names, row->key)->in_chart));
    json_text(view->out, "step-mean",
              units_duration(total.count ? total.total_ns / total.count : TELEM_UNKNOWN).text);
    api_take_text(view->out, "step-detail", &detail);
}

static void add_device_tile(struct text *out, const struct board *board)
{
    struct rows devices = rows_of(board, SECTION_DEVICES, &(struct arrangement){api_spell});
    struct text text = {0};
    double in_flight = 0;
    double share = 0;
    size_t known = 0;

    for (size_t i = 0; i < devices.count; i++) {
        /* One that has only just started has no share yet. */
        if (!isnan(devices.items[i].share)) {
            share += devices.items[i].share;
            known++;
        }
        in_flight += devices.items[i].in_flight;
    }
    share = known ? share / (double)known : NAN;
    json_text(out, "device-busy", devices.count ? units_percent(share).text : "");
    if (known > 1)
        text_format(&text, "mean of %zu", known);
    if (devices.count && !isnan(in_flight))
        text_format(&text, "%s%s in flight", text.length ? " · " : "",
                    units_scaled(in_flight, NULL).text);
    api_take_text(out, "in-flight", &text);
    rows_free(&devices);
}

static void add_launch_tile(const struct page_view *view)
{
    const struct rows *kernels = &view->metrics[SECTION_KERNELS];
    const struct board *board = &view->board;
    struct point trend[HISTORY_RECENT];
    struct point now = board_point(board, board->history, period_all_kernels, false, trend);
    struct text text = {0};
    telem_tally all = {0};

    for (size_t i = 0; i < kernels->count; i++)
        telem_tally_add(&all, &kernels->items[i].figures.metric.tally, false);
    if (board->is_copy)
        now = board_copy_point(board->figures, &all);
    if (board->choice.from_ns) {
        const struct period_entry *entry = period_find(&board->stretch, period_all_kernels);

        text_format(&text, "%s in the stretch", units_count(entry ? entry->count : 0).text);
    } else {
        text_format(&text, "%s in all", units_count(all.count).text);
    }
    json_text(view->out, "launch-rate", kernels->count ? units_rate(now.value, NULL).text : "");
    api_take_text(view->out, "launch-total", &text);
}

static void add_count(struct text *out, size_t count, const char *state)
{
    if (count > 0)
        text_format(out, "%s%zu %s", out->length ? ", " : "", count, state);
}

/* Each process is in one count. */
static void add_counts(struct text *out, const struct board *board)
{
    size_t running = board->states[TELEM_STATE_RUNNING];

    if (board->is_copy) {
        add_count(out, running, "still ran");
    } else {
        add_count(out, running - board->idle_count, board->idle_count ? "active" : "running");
        add_count(out, board->idle_count, "idle");
    }
    add_count(out, board->stale_count, "stale");
    add_count(out, board->states[TELEM_STATE_EXITED], "exited");
    add_count(out, board->states[TELEM_STATE_DEAD], "dead");
    if (out->length == 0)
        text_add(out, "none");
    name_folded(out, board->folded_count);
}

static bool was_active_later(const struct member *member, const struct member *other)
{
    return member_activity(member).latest_ns > member_activity(other).latest_ns;
}

/* Of the only one that is idle, or else of the last to be active. Of several, none is to blame. */
static void add_activity(struct text *out, const struct board *board)
{
    const struct member *idle = NULL;
    const struct member *latest = NULL;

    for (size_t i = 0; i < board->shown_count; i++) {
        const struct member *member = board->shown[i];

        if (member_is_idle(member))
            idle = member;
        if (!latest || was_active_later(member, latest))
            latest = member;
    }
    if (!latest || board->is_copy)
        return;
    text_add(out, out->length ? " · " : "");
    if (idle && board->idle_count == 1 && idle != latest) {
        latest = idle;
        api_name(out, latest->process);
        text_add(out, ": ");
    }
    text_add(out, "last activity ");
    board_activity(out, latest, board_now_ns(board, latest));
}

static void add_loss_tile(struct text *out, const struct board *board)
{
    const telem_summary *summary = telem_snapshot_summary(board->figures);
    struct text text = {0};

    if (summary->dropped_samples > 0)
        text_format(&text, "at least %s", units_count(summary->dropped_samples).text);
    else if (figures_have_loss(board->figures))
        text_add(&text, "unknown");
    else if (summary->error_count > 0)
        text_add(&text, "0");
    api_take_text(out, "lost", &text);
    board_incomplete_names(&text, board);
    if (summary->error_count > 0)
        text_format(&text, "%sfailed calls:", text.length ? " · " : "");
    for (size_t i = 0; i < summary->error_count; i++)
        text_format(&text, " %s %s", telem_snapshot_error(board->figures, i)->cause,
                    units_count(telem_snapshot_error(board->figures, i)->count).text);
    api_take_text(out, "errors", &text);
}

/* Of a PyTorch job. */
static void add_step_parts(struct text *out, const struct board *board)
{
    const struct period *stretch = board->choice.from_ns ? &board->stretch : NULL;
    struct step_time time = torch_step_time_in(board->figures, stretch);

    json_begin_list(out, "step_parts");
    for (size_t i = 0; time.step_count > 0 && i < STEP_PART_COUNT; i++) {
        json_begin(out, NULL);
        json_text(out, "name", time.parts[i].name);
        json_uint(out, "mean_ns", time.parts[i].mean_ns);
        json_real(out, "share", time.parts[i].share);
        json_end(out);
    }
    json_end_list(out);
}

void api_tiles(const struct page_view *view)
{
    struct text *out = view->out;
    struct text text = {0};

    json_begin(out, "tiles");
    add_step_tile(view);
    add_device_tile(out, &view->board);
    add_launch_tile(view);
    add_counts(&text, &view->board);
    api_take_text(out, "running", &text);
    board_hosts(&text, &view->board);
    add_activity(&text, &view->board);
    api_take_text(out, "activity", &text);
    add_loss_tile(out, &view->board);
    json_end(out);
    add_step_parts(out, &view->board);
}
