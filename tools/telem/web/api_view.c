/* /api/view: all that the page draws but the timeline, for the view that the query describes. */
#include "base/json.h"
#include "report/span_totals.h"
#include "web/api.h"

enum { NARROWEST_NAME = 48, WIDEST_NAME = 100 };

static struct choice choice_of(const struct request *request)
{
    uint64_t to_ns = api_time_of_moment(request_number(request, "to", 10));

    return (struct choice){
        .process = request_value(request, "process"),
        .rank = request_number(request, "rank", 10),
        .rank_in = request_value(request, "of"),
        .target = request_value(request, "target"),
        .ended_runs = request_value(request, "ended") != NULL,
        .from_ns = api_time_of_moment(request_number(request, "from", 10)),
        .to_ns = to_ns ? to_ns : UINT64_MAX,
    };
}

static size_t name_width(const struct request *request)
{
    uint64_t width = request_number(request, "width", 10);

    return width < NARROWEST_NAME ? NARROWEST_NAME : width > WIDEST_NAME ? WIDEST_NAME : width;
}

static int open_present(struct page_view *view, struct site *site, const struct choice *choice)
{
    uint64_t used_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    const struct rows_of_choice *kept = kept_rows_find(&site->rows, choice);
    int status = kept ? 0 : site_read(site, TELEM_TAKE_FOR_SUM);

    if (status < 0)
        return status;
    board_open(&view->board, &site->follower, &site->histories, &site->sum, choice);
    if (!kept)
        kept = kept_rows_add(&site->rows, &view->board,
                             clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - used_ns);
    view->with_rows = kept->figures;
    view->rows_age_ns = site->follower.read_ns - kept->read_ns;
    return 0;
}

static int open_paused(struct page_view *view, struct site *site, const struct choice *choice,
                       uint64_t token)
{
    struct pause *pause = &site->pause;

    if (pause->token != token) {
        int status = site_read(site, TELEM_TAKE_FOR_SUM);

        if (status < 0)
            return status;
        pause_begin(pause, token, &site->follower, &site->histories);
        pause->used_ns = clock_now_ns();
    }
    board_open(&view->board, &pause->follower, &pause->histories, &pause->sum, choice);
    view->with_rows = view->board.figures;
    return 0;
}

static void find_rows(struct page_view *view)
{
    const struct arrangement by_time = {api_spell, .whole_lives = true,
                                        .most_shown = API_MOST_ROWS};
    const struct request *request = view->request;

    for (enum section i = 0; i <= SECTION_KERNELS; i++) {
        view->metrics[i] = rows_of(&view->board, i, &by_time);
        if (!view->chosen)
            view->chosen = rows_find(&view->metrics[i], request_number(request, "metric", 16));
    }
    short_names_update(&request->site->names, view->metrics, name_width(request));
    view->tree = span_totals_tree(view->with_rows);
    if (!view->chosen)
        view->open_span = span_tree_find(&view->tree, request_number(request, "span", 16));

    const struct span_node *span = view->open_span;
    if (span)
        view->chosen = page_view_row(
            view, &(telem_metric){TELEM_KIND_TIMER, span->name, span->labels, span->label_count});
}

static void add_view(struct page_view *view)
{
    find_rows(view);
    api_moment(view->out, "moment", view->board.follower->read_ns);
    api_status(view);
    api_tiles(view);
    api_charts(view);
    api_tables(view);
    span_tree_free(&view->tree);
    for (size_t i = 0; i <= SECTION_KERNELS; i++)
        rows_free(&view->metrics[i]);
    board_close(&view->board);
}

int api_view(struct request *request)
{
    struct site *site = request->site;
    uint64_t token = request_number(request, "paused", 10);
    bool is_paused = token != TELEM_UNKNOWN && token != 0;
    uint64_t stamp = is_paused ? token : site->histories.recorded_ns / NS_PER_MS;
    struct page_view view = {request, request->body};
    struct choice choice = choice_of(request);

    if (is_paused && site->pause.token == token)
        site->pause.used_ns = clock_now_ns();
    json_begin(view.out, NULL);
    json_uint(view.out, "stamp", stamp);
    if (request_number(request, "seen", 10) != stamp) {
        int status = is_paused ? open_paused(&view, site, &choice, token)
                               : open_present(&view, site, &choice);

        if (status < 0) {
            request->error = site->follower.failure;
            return status;
        }
        add_view(&view);
    }
    json_end_line(view.out);
    return 0;
}
