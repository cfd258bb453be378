/* One refresh as lines of text. */
#ifndef TOP_FRAME_H
#define TOP_FRAME_H

#include "top/view.h"
#include "top/watch.h"

/* Besides the colours of format/style.h, a screen's text has these. Each lasts for its line. */
#define FRAME_BAR "\033[44m"
#define FRAME_SELECTED "\033[7m"

/* Everything, as plain text. */
void frame_plain(struct text *out, const struct watch *watch, const struct view *view);

/* What fits a screen. Returns how many lines scroll by with a page. */
size_t frame_screen(struct text *out, const struct watch *watch, struct view *view, size_t width,
                    size_t height);

#endif
