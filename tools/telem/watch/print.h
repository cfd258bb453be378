/* The lines of a watch's log. */
#ifndef WATCH_PRINT_H
#define WATCH_PRINT_H

#include "text/style.h"
#include "watch/rule_state.h"

/* Starts a line with the local time and a word. */
void watch_print_event(struct text *out, const struct style *style, enum colour colour,
                       const char *word);

/* A line on what the last interval changed, if anything. */
void watch_print_change(struct text *out, const struct style *style, const struct rule_state *state,
                        const telem_snapshot *interval);

#endif
