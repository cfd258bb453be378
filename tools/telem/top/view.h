/* What the user has chosen to see, how keys change it, and how it is drawn. */
#ifndef TOP_VIEW_H
#define TOP_VIEW_H

#include <time.h>

#include "model/dashboard/rows.h"
#include "report/span_tree.h"

enum { VIEW_TABS = SECTION_PROCESSES + 1, SPANS_TAB = SECTION_SPANS + 1 };

/* It must not move once it has been refreshed. */
struct view {
    struct follower follower;
    struct histories histories;
    struct kept_sum sum;
    struct board board;
    struct span_tree tree; /* of the board's figures */
    struct choice choice;  /* it owns its texts */
    struct arrangement arrangement;
    struct text filter;
    const char *target;
    uint64_t interval_ns;
    time_t date;     /* of the last refresh */
    size_t tab;      /* 0 is the overview; then one for each section */
    size_t scroll;   /* lines; a frame brings it back into range */
    uint64_t opened; /* the key of the metric or span that is shown in full, or 0 */
    bool copied;     /* its name, by the last key */
    bool paused;
    bool typing; /* the filter */
    bool helping;
};

/* Reads all processes again. */
void view_refresh(struct view *view);

/* Counts from now, or from the start again, and refreshes. */
void view_zero(struct view *view, bool from_now);

/* Position 0 is all processes summed, and 1 the first process. */
size_t view_position(const struct view *view);
void view_choose(struct view *view, size_t position);

struct rows view_rows(const struct view *view, enum section section);

/* Closes the reader too. */
void view_free(struct view *view);

extern const char keys_help[];

/* `key` is from getch(), and `page` the lines of a page. Returns false to quit. */
bool keys_press(struct view *view, int key, size_t page);

/* Everything, as plain text. */
void frame_plain(struct text *out, const struct view *view);

/* What fits a screen. Returns how many lines scroll by with a page. */
size_t frame_screen(struct text *out, struct view *view, size_t width, size_t height);

#endif
