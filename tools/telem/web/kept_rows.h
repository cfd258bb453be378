/* Figures with their rows. For a large target those are dear to read, so the page's are older. */
#ifndef WEB_KEPT_ROWS_H
#define WEB_KEPT_ROWS_H

#include "model/dashboard/board.h"

/* All zero is none. */
struct kept_rows {
    struct rows_of_choice {
        telem_snapshot *figures;
        uint64_t digest; /* of the choice */
        uint64_t read_ns;
        uint64_t due_ns;
    } of[2];
};

/* NULL if there are none for this choice, or if new ones are due. */
const struct rows_of_choice *kept_rows_find(const struct kept_rows *kept,
                                            const struct choice *choice);

/* Keeps the board's figures, which took so much processor time. */
const struct rows_of_choice *kept_rows_add(struct kept_rows *kept, const struct board *board,
                                           uint64_t cost_ns);

/* Frees those that were due before this. */
void kept_rows_forget(struct kept_rows *kept, uint64_t before_ns);

#endif
