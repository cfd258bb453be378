/* One refresh as lines of text. */
#include "base/unicode.h"
#include "model/late.h"
#include "report/columns.h"
#include "text/board_columns.h"
#include "text/board_notes.h"
#include "text/escape.h"
#include "text/incomplete.h"
#include "text/names.h"
#include "text/units.h"
#include "text/verdict.h"
#include "top/spans.h"
#include "top/tables.h"
#include "top/view.h"

/* Besides the colours of text/style.h, a screen's text has these. Each lasts for its line. */
#define FRAME_BAR "\033[44m"
#define FRAME_SELECTED "\033[7m"

enum {
    PLAIN_LAUNCHES = 10,
    OVERVIEW_LAUNCHES = 8,
    SPACED_SECTION_LINES = 5,
    NUMBERED_TABS_WIDTH = 100,
    LONGEST_TITLE_NAME = 24
};

struct frame {
    struct text *out;
    struct style style;
    const struct view *view;
    struct rows rows[SECTION_PROCESSES + 1];
    size_t title_width;
};

static size_t smaller(size_t left, size_t right)
{
    return left < right ? left : right;
}

static size_t less(size_t from, size_t amount)
{
    return from > amount ? from - amount : 0;
}

static size_t count_lines(const struct text *text)
{
    size_t lines = 0;

    for (size_t i = 0; i < text->length; i++)
        lines += text->data[i] == '\n';
    return lines;
}

/* Appends some lines of `text`; line `selected` is highlighted. */
static void add_lines(struct text *out, const char *text, struct slice slice, size_t selected)
{
    for (size_t line = 0; *text && line < slice.first + slice.count; line++) {
        size_t length = strcspn(text, "\n") + 1;

        text_add(out, line == selected ? FRAME_SELECTED : "");
        text_add_bytes(out, text, line >= slice.first ? length : 0);
        text += length;
    }
}

/*
 * Appends the `height` lines of `all` from `*scroll` on, which it brings into range, and frees it.
 */
static void add_scrolled(struct text *out, struct text *all, size_t *scroll, size_t height)
{
    *scroll = smaller(*scroll, less(count_lines(all), height));
    add_lines(out, text_string(all), (struct slice){*scroll, height}, SIZE_MAX);
    text_free(all);
}

/* On as many lines as it takes, broken at a space if one is near. */
static void add_wrapped(struct text *out, const struct style *style, enum colour colour,
                        const char *raw)
{
    struct text text = {0};

    escape_terminal(&text, raw);
    for (const char *rest = text_string(&text); *rest;) {
        size_t length =
            unicode_prefix(rest, style->width == 0 ? SIZE_MAX : style->width + (style->width == 1));
        const char *space =
            rest[length] ? memrchr(rest + length / 2, ' ', length - length / 2) : NULL;

        length = space ? (size_t)(space + 1 - rest) : length;
        style_add(out, style, colour, "%.*s", (int)length, rest);
        text_add_char(out, '\n');
        rest += length;
    }
    text_free(&text);
}

static void add_title(const struct frame *frame, const char *date_format)
{
    const struct view *view = frame->view;
    const size_t *states = view->board.states;
    uint64_t zero_ns = view->follower.mark_ns[MARK_ZERO];
    struct text *out = frame->out;
    struct tm local;
    char date[64];

    style_add(out, &frame->style, COLOUR_BOLD, "telem top");
    if (localtime_r(&view->date, &local) && strftime(date, sizeof(date), date_format, &local))
        text_add(out, date);
    style_add(out, &frame->style, COLOUR_YELLOW, "%s", view->paused ? "  PAUSED" : "");
    text_format(out, "  %zu %s", states[TELEM_STATE_RUNNING],
                view->board.is_copy ? "still ran" : "running");
    if (view->board.idle_count && !view->board.is_copy)
        style_add(out, &frame->style, COLOUR_YELLOW, " (%zu idle)", view->board.idle_count);
    if (view->board.stale_count)
        style_add(out, &frame->style, COLOUR_YELLOW, ", %zu stale", view->board.stale_count);
    if (states[TELEM_STATE_EXITED])
        text_format(out, ", %zu exited", states[TELEM_STATE_EXITED]);
    if (states[TELEM_STATE_DEAD])
        style_add(out, &frame->style, COLOUR_RED, ", %zu dead", states[TELEM_STATE_DEAD]);
    name_folded(out, view->board.folded_count);
    board_hosts(out, &view->board);
    text_format(out, "  every %s", units_duration(view->interval_ns).text);
    if (zero_ns)
        text_format(out, "  zeroed %s ago", units_age(view->follower.read_ns - zero_ns).text);
    if (view->board.of_ended_runs && !view->choice.ended_runs)
        text_format(out, "  %s of ended runs left out",
                    units_count(view->board.of_ended_runs).text);
    text_add_char(out, '\n');
    verdicts_text(out, &view->board.verdicts, VERDICTS_ALL, &frame->style);
}

static void add_copy_note(const struct frame *frame)
{
    struct text note = {0};

    board_copy_note(&note, &frame->view->board);
    add_wrapped(frame->out, &frame->style, COLOUR_YELLOW, text_string(&note));
    text_free(&note);
}

static void add_losses(const struct frame *frame)
{
    const telem_snapshot *figures = frame->view->board.figures;
    const telem_summary *summary = telem_snapshot_summary(figures);
    struct text sentence = {0};

    for (size_t i = 0; incomplete_sentence(&sentence, figures, i); i++, text_clear(&sentence))
        if (!cause_is_late(telem_snapshot_incomplete(figures, i)))
            add_wrapped(frame->out, &frame->style, COLOUR_RED, text_string(&sentence));
    board_incomplete_names(&sentence, &frame->view->board);
    if (sentence.length > 0) {
        style_add(frame->out, &frame->style, COLOUR_RED, "incomplete in %s", sentence.data);
        text_add_char(frame->out, '\n');
    }
    text_free(&sentence);
    if (summary->dropped_samples == 0 && summary->error_count == 0)
        return;
    style_add(frame->out, &frame->style, COLOUR_YELLOW, "not recorded:");
    if (summary->dropped_samples)
        text_format(frame->out, "  samples %s", units_count(summary->dropped_samples).text);
    for (size_t i = 0; i < summary->error_count; i++)
        style_add(frame->out, &frame->style, COLOUR_NONE, "  %s %s",
                  telem_snapshot_error(figures, i)->cause,
                  units_count(telem_snapshot_error(figures, i)->count).text);
    text_add_char(frame->out, '\n');
}

static void add_emptiness(const struct frame *frame)
{
    if (frame->view->board.listed_count == 0 && frame->view->target)
        style_add(frame->out, &frame->style, COLOUR_NONE, "Waiting for '%s'.", frame->view->target);
    else if (frame->view->board.listed_count == 0)
        text_add(frame->out, "Waiting for a program that records, with the same TELEM_DIR.");
    else if (frame->view->filter.length)
        text_add(frame->out, "Nothing here matches the filter.");
    else
        text_add(frame->out, "Nothing has been recorded here.");
    text_add_char(frame->out, '\n');
}

/* How many of a section's rows the overview would show with room for all. */
static size_t wanted_rows(const struct frame *frame, enum section section, size_t most_launches)
{
    const struct rows *rows = &frame->rows[section];
    size_t outliers = 0;

    while (section == SECTION_SPREAD && outliers < rows->count &&
           rows->items[outliers].spread.outlier)
        outliers++;
    if (section == SECTION_SPREAD && frame->style.width)
        return outliers;

    return smaller(rows->count, section == SECTION_LAUNCHES ? most_launches : SIZE_MAX);
}

/* The rows that each section gets when they share `height` lines: at least one, if it has any. */
static size_t share_out(const struct frame *frame, size_t height, size_t *shares)
{
    size_t used = 0;

    for (enum section i = 0; i < SECTION_PROCESSES; i++) {
        shares[i] = wanted_rows(frame, i, 1) > 0;
        used += 2 * shares[i];
    }
    for (size_t before = 0; used != before;) {
        before = used;
        for (enum section i = 0; i < SECTION_PROCESSES && used < height; i++) {
            bool grows = shares[i] < wanted_rows(frame, i, OVERVIEW_LAUNCHES);

            shares[i] += grows;
            used += grows;
        }
    }
    return used;
}

static void add_sections(struct text *out, const struct frame *frame, const size_t *shares,
                         bool spaced)
{
    for (size_t place = 0; place < SECTION_PROCESSES; place++) {
        /* The devices and the ranks lead. */
        enum section i = (place + SECTION_DEVICES) % SECTION_PROCESSES;

        if (shares[i] == 0)
            continue;
        text_add(out, spaced ? "\n" : "");
        top_table(out, &frame->style, i, &frame->rows[i], (struct slice){0, shares[i]},
                  frame->title_width);
    }
}

static void add_overview(const struct frame *frame, size_t *scroll, size_t height)
{
    size_t shares[SECTION_PROCESSES];
    size_t needed = share_out(frame, SIZE_MAX, shares);
    size_t sections = 0;
    struct text all = {0};

    for (size_t i = 0; i < SECTION_PROCESSES; i++)
        sections += shares[i] > 0;
    bool spaced = height >= smaller(needed + sections, SPACED_SECTION_LINES * sections);
    share_out(frame, spaced ? height - sections : height, shares);
    if (sections == 0)
        add_emptiness(frame);
    add_sections(&all, frame, shares, spaced);
    add_scrolled(frame->out, &all, scroll, height);
}

static void add_one_section(const struct frame *frame, enum section section, size_t *scroll,
                            size_t height)
{
    const struct rows *rows = &frame->rows[section];
    size_t count = smaller(rows->count, less(height, 1));

    *scroll = smaller(*scroll, rows->count - count);
    if (rows->count == 0)
        add_emptiness(frame);
    else
        top_table(frame->out, &frame->style, section, rows, (struct slice){*scroll, count},
                  frame->title_width);
}

/* One metric in full: its row, its whole name, and its shapes and spans. */
static void add_opened(const struct frame *frame, const struct row *row, size_t *scroll,
                       size_t height)
{
    enum section section = (enum section)(frame->view->tab - 1);
    const struct rows *rows = &frame->rows[section];
    struct text all = {0};

    top_table(&all, &frame->style, section, rows, (struct slice){(size_t)(row - rows->items), 1},
              frame->title_width);
    text_add_char(&all, '\n');
    add_wrapped(&all, &frame->style, COLOUR_NONE, row->title);
    for (enum section i = SECTION_SHAPES; i <= SECTION_SITES; i++) {
        struct rows parts = rows_of_metric(frame->view->board.figures, row, i);

        text_add(&all, parts.count ? "\n" : "");
        top_table(&all, &frame->style, i, &parts, (struct slice){0, parts.count}, 0);
        rows_free(&parts);
    }
    add_scrolled(frame->out, &all, scroll, height);
}

/* The tree and then the open spans, or what is inside the span that was opened. */
static void add_spans(const struct frame *frame, const struct span_node *opened, size_t *scroll,
                      size_t height)
{
    const struct rows *open = &frame->rows[SECTION_SPANS];
    struct text path = {0};
    struct text all = {0};

    if (opened) {
        span_path(&path, opened);
        add_wrapped(&all, &frame->style, COLOUR_NONE, path.data);
        top_span_contents(&all, &frame->style, frame->view->board.figures, opened);
    } else {
        top_span_tree(&all, &frame->style, &frame->view->tree);
        text_add(&all, all.length && open->count ? "\n" : "");
        top_table(&all, &frame->style, SECTION_SPANS, open, (struct slice){0, open->count},
                  frame->title_width);
    }
    if (all.length == 0)
        add_emptiness(frame);
    add_scrolled(frame->out, &all, scroll, height);
    text_free(&path);
}

static void add_processes(const struct frame *frame, size_t most)
{
    size_t position = view_position(frame->view);
    struct slice slice = {0, smaller(frame->view->board.listed_count + 1, most)};
    struct text table = {0};

    slice.first =
        smaller(less(position, slice.count / 2), frame->view->board.listed_count + 1 - slice.count);
    top_process_table(&table, &frame->style, &frame->rows[SECTION_PROCESSES], slice,
                      board_views(&frame->view->board));
    add_lines(frame->out, text_string(&table), (struct slice){0, slice.count + 1},
              position - slice.first + 1);
    text_free(&table);
}

static void add_tabs(const struct frame *frame)
{
    static const char *const names[VIEW_TABS] = {
        "Overview", "Counters", "Gauges",  "Timers", "Kernels",
        "Launches", "Spans",    "Devices", "Ranks",
    };

    text_add(frame->out, FRAME_BAR);
    for (size_t i = 0; i < VIEW_TABS; i++) {
        if (i == frame->view->tab)
            style_add(frame->out, &frame->style, COLOUR_BOLD, "[%zu %s]", i + 1, names[i]);
        else if (frame->style.width < NUMBERED_TABS_WIDTH)
            text_format(frame->out, " %s ", names[i]);
        else
            text_format(frame->out, " %zu %s ", i + 1, names[i]);
    }
    text_add_char(frame->out, '\n');
}

static void add_footer(struct text *out, const struct view *view)
{
    text_add(out, FRAME_BAR);
    if (view->helping) {
        text_add(out, " PgUp and PgDn scroll; any other key goes back");
    } else if (view->typing) {
        text_add(out, " Filter: ");
        name_shorten(out, text_string(&view->filter), 2 * (size_t)LONGEST_TITLE_NAME);
        text_add(out, "_  Enter keeps, Esc clears");
    } else if (view->opened && view->tab == SPANS_TAB) {
        text_add(out, " q quit  Esc back  Up Down other spans");
    } else if (view->opened) {
        text_format(out, " q quit  Esc back  Up Down other rows  y %s",
                    view->copied ? "sent to the clipboard" : "copy the name");
    } else {
        text_format(out, " q quit  ? help  s sort:%s%s  / filter%s",
                    sort_names[view->arrangement.sort],
                    view->arrangement.reversed ? " reversed" : "", view->filter.length ? ":" : "");
        name_shorten(out, text_string(&view->filter), LONGEST_TITLE_NAME);
        text_add(out, "  p pause  z zero  +/- interval");
    }
    text_add_char(out, '\n');
}

static void find_rows(struct frame *frame)
{
    for (enum section i = 0; i <= SECTION_PROCESSES; i++)
        frame->rows[i] = view_rows(frame->view, i);
    frame->title_width = top_title_width(&frame->style, frame->rows, SECTION_KERNELS + 1);
}

static void free_rows(struct frame *frame)
{
    for (size_t i = 0; i <= SECTION_PROCESSES; i++)
        rows_free(&frame->rows[i]);
}

void frame_plain(struct text *out, const struct view *view)
{
    struct frame frame = {.out = out, .view = view};
    size_t shares[SECTION_PROCESSES];

    find_rows(&frame);
    for (enum section i = 0; i < SECTION_PROCESSES; i++)
        shares[i] = wanted_rows(&frame, i, PLAIN_LAUNCHES);
    add_title(&frame, "  %F %T");
    add_copy_note(&frame);
    top_process_table(out, &frame.style, &frame.rows[SECTION_PROCESSES],
                      (struct slice){1, view->board.listed_count}, board_views(&view->board));
    if (view->board.listed_count == 0)
        add_emptiness(&frame);
    add_losses(&frame);
    add_sections(out, &frame, shares, true);
    text_add(out, view->tree.ordered.count ? "\n" : "");
    top_span_tree(out, &frame.style, &view->tree);
    text_add_char(out, '\n');
    free_rows(&frame);
}

static size_t add_dashboard(struct frame *frame, struct view *view, size_t height)
{
    enum section section = (enum section)(view->tab - 1);
    const telem_remark *remark = telem_reader_remark(view->follower.reader, 0);
    const telem_error *failure = &view->follower.failure;
    size_t body;

    find_rows(frame);
    const struct row *opened = view->tab ? rows_find(&frame->rows[section], view->opened) : NULL;
    const struct span_node *opened_span =
        view->tab == SPANS_TAB ? span_tree_find(&view->tree, view->opened) : NULL;

    if (!opened && !opened_span)
        view->opened = 0;
    add_title(frame, "  %T");
    add_copy_note(frame);
    if (failure->code || remark)
        add_wrapped(frame->out, &frame->style, COLOUR_NONE,
                    failure->code ? failure->message : remark->message);
    add_losses(frame);
    if (view->board.listed_count > 0)
        add_processes(frame, height < 7 || view->opened ? 1 : (height - 5) / 2);
    add_tabs(frame);
    body = less(height, count_lines(frame->out));
    if (view->tab == 0)
        add_overview(frame, &view->scroll, body);
    else if (view->tab == SPANS_TAB)
        add_spans(frame, opened_span, &view->scroll, body);
    else if (opened)
        add_opened(frame, opened, &view->scroll, body);
    else
        add_one_section(frame, section, &view->scroll, body);
    free_rows(frame);
    return body;
}

size_t frame_screen(struct text *out, struct view *view, size_t width, size_t height)
{
    struct text page = {0};
    struct frame frame = {.out = &page, .style = {true, width}, .view = view};
    size_t room = less(height, 1);
    size_t body = view->helping ? room : add_dashboard(&frame, view, room);

    text_add(&page, view->helping ? keys_help : "");
    add_scrolled(out, &page, view->helping ? &view->scroll : &(size_t){0}, room);
    for (size_t lines = count_lines(out); lines < room; lines++)
        text_add_char(out, '\n');
    add_footer(out, view);
    return body > 2 ? body - 1 : 1;
}
