/* What top and the page say of a board as a whole. Each appends users' raw bytes, or nothing. */
#ifndef TEXT_BOARD_NOTES_H
#define TEXT_BOARD_NOTES_H

#include "base/text.h"
#include "model/dashboard/board.h"

/* "A saved copy from gpu-07, as of 2026-03-01 14:02:11 UTC. Rates are means over its 6.1 s." */
void board_copy_note(struct text *out, const struct board *board);

/* After a count of processes: " of ranks 0 to 15 on 2 hosts", unless that goes without saying. */
void board_hosts(struct text *out, const struct board *board);

/* "rank 2; rank 5", if they are incomplete and others are not. */
void board_incomplete_names(struct text *out, const struct board *board);

/* Whether a figure may be too low, and is not only late. */
bool figures_have_loss(const telem_snapshot *figures);

#endif
