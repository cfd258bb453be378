#include "top/view.h"

#include <curses.h>

#include "base/clock.h"
#include "libtelemetry/plumbing/utf8.h"
#include "top/terminal.h"

enum { ESCAPE = 27, DELETE = 127, CONTROL_L = 12, CONTROL_U = 21 };

const char keys_help[] =
    "Keys\n"
    "  Up Down, k j         choose one process, or all summed\n"
    "  Left Right Tab, 1-9  choose a table\n"
    "  Enter, y             open the top row: what is inside it; copy its name\n"
    "  e                    show or leave out the processes of ended runs\n"
    "  PgUp PgDn Home End   scroll it\n"
    "  s, r                 sort by time, name, rate, count or p99; reverse\n"
    "  /, Esc               filter by part of a name, or a glob; clear the filter\n"
    "  p, Space             pause and resume\n"
    "  z, Z                 count from now; from the start again (this view only)\n"
    "  +, -                 longer and shorter interval\n"
    "  Ctrl-L, q            redraw; quit\n"
    "\n"
    "Columns\n"
    "  LAST ACTIVITY        when it last recorded anything. Only launches and spans\n"
    "                       bear a time, so it can be a range, or 'over' some time\n"
    "  INSIDE               its open spans, outermost first\n"
    "  VALUE COUNT TOTAL    since the start, or since z; P50 and P99 to within 3.2 %\n"
    "  RATE                 per second, over the last interval or few slow steps\n"
    "  HISTORY              the rate, or a gauge's value; one bar an interval\n";

static uint64_t step_interval(uint64_t interval_ns, bool longer)
{
    static const uint64_t steps_ms[] = {100, 200, 500, 1000, 2000, 5000, 10000, 30000, 60000};
    uint64_t shorter_ns = interval_ns;

    for (size_t i = 0; i < sizeof(steps_ms) / sizeof(steps_ms[0]); i++) {
        uint64_t step_ns = steps_ms[i] * (NS_PER_SECOND / 1000);

        if (longer && step_ns > interval_ns)
            return step_ns;
        if (!longer && step_ns < interval_ns)
            shorter_ns = step_ns;
    }
    return shorter_ns;
}

static void erase_character(struct text *text)
{
    for (bool continuation = true; continuation && text->length > 0;
         text->data[text->length] = '\0')
        continuation = utf8_continues(text->data[--text->length]);
}

/* Returns false for a key that is not one for typing. */
static bool type(struct view *view, int key)
{
    if (key == '\n' || key == '\r' || key == KEY_ENTER)
        view->typing = false;
    else if (key == KEY_BACKSPACE || key == DELETE || key == '\b')
        erase_character(&view->filter);
    else if (key == CONTROL_U)
        text_clear(&view->filter);
    else if (key >= ' ' && key <= UINT8_MAX)
        text_add_char(&view->filter, (char)key);
    else
        return false;
    view->scroll = 0;
    return true;
}

static bool scroll_page(struct view *view, int key, size_t page)
{
    if (key == KEY_NPAGE)
        view->scroll += page;
    else if (key == KEY_PPAGE)
        view->scroll -= page < view->scroll ? page : view->scroll;
    else if (key == KEY_HOME || key == KEY_END)
        view->scroll = key == KEY_HOME ? 0 : SIZE_MAX / 2;
    else
        return false;
    return true;
}

/* These keys change the rows, which are then shown from their top. */
static bool choose_rows(struct view *view, int key)
{
    size_t position = view_position(view);

    if (key == KEY_UP || key == 'k')
        view_choose(view, position ? position - 1 : view->board.listed_count);
    else if (key == KEY_DOWN || key == 'j')
        view_choose(view, position + 1);
    else if (key == KEY_RIGHT || key == '\t')
        view->tab = (view->tab + 1) % VIEW_TABS;
    else if (key == KEY_LEFT || key == KEY_BTAB)
        view->tab = (view->tab + VIEW_TABS - 1) % VIEW_TABS;
    else if (key >= '1' && key < '1' + VIEW_TABS)
        view->tab = (size_t)(key - '1');
    else if (key == 's' || key == KEY_F(6))
        view->arrangement.sort = (view->arrangement.sort + 1) % (SORT_P99 + 1);
    else if (key == 'r')
        view->arrangement.reversed = !view->arrangement.reversed;
    else if (key == 'e') {
        view->choice.ended_runs = !view->choice.ended_runs;
        view_choose(view, position);
    } else if (key == '?' || key == 'h' || key == KEY_F(1))
        view->helping = true;
    else
        return false;
    return true;
}

/* Opens the row at the top of the table, or the one `step` rows from the open one. */
static void open_row(struct view *view, int step, bool copy)
{
    struct rows rows = view_rows(view, (enum section)(view->tab - 1));
    const struct row *open = rows_find(&rows, view->opened);
    size_t index = open ? (size_t)(open - rows.items + step) : view->scroll;

    if (!open && index >= rows.count)
        index = rows.count - 1;
    if (index < rows.count) {
        view->opened = rows.items[index].key;
        view->copied = copy;
        if (copy)
            terminal_copy(rows.items[index].figures.metric.name);
    }
    view->scroll = 0;
    rows_free(&rows);
}

/* The same in the tree of spans. */
static void open_span(struct view *view, int step)
{
    const struct list *nodes = &view->tree.ordered;
    size_t index = view->scroll < nodes->count ? view->scroll : 0;

    for (size_t i = 0; i < nodes->count; i++)
        if (span_node_key(nodes->at[i]) == view->opened)
            index = i + (size_t)step;
    if (index < nodes->count)
        view->opened = span_node_key(nodes->at[index]);
    view->scroll = 0;
}

/* Returns false for a key that has nothing to do with the open row. */
static bool press_on_row(struct view *view, int key)
{
    bool enter = key == '\n' || key == '\r' || key == KEY_ENTER;
    int step = (key == KEY_DOWN || key == 'j') - (key == KEY_UP || key == 'k');

    view->copied = false;
    if (view->opened && (enter || key == ESCAPE)) {
        view->opened = view->scroll = 0;
    } else if (view->tab == SPANS_TAB && (enter || key == 'y' || (view->opened && step))) {
        open_span(view, step);
    } else if (enter || key == 'y' || (view->opened && step)) {
        if (view->tab == 0 || view->tab - 1 > SECTION_KERNELS) {
            view->tab = SECTION_KERNELS + 1;
            view->scroll = 0;
        }
        open_row(view, step, key == 'y');
    } else {
        return false;
    }
    return true;
}

bool keys_press(struct view *view, int key, size_t page)
{
    if (key == KEY_RESIZE || key == CONTROL_L) {
        clearok(curscr, true);
    } else if (scroll_page(view, key, page) || (view->typing && type(view, key)) ||
               (!view->typing && !view->helping && press_on_row(view, key))) {
        return true;
    } else if (view->helping) {
        view->helping = false;
        view->scroll = 0;
    } else if (choose_rows(view, key)) {
        view->scroll = 0;
    } else if (key == '/' || key == KEY_F(4)) {
        view->typing = true;
    } else if (key == ESCAPE) {
        view->typing = false;
        text_clear(&view->filter);
    } else if (key == 'p' || key == ' ') {
        view->paused = !view->paused;
    } else if (key == 'z' || key == 'Z') {
        view->paused = false;
        view_zero(view, key == 'z');
    } else if (key == '+' || key == '=' || key == '-') {
        view->interval_ns = step_interval(view->interval_ns, key != '-');
    } else if (key == 'q' || key == KEY_F(10)) {
        return false;
    }
    return true;
}
