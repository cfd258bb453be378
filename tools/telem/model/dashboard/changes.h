/* How a selected stretch differs from the time before it. */
#ifndef MODEL_DASHBOARD_CHANGES_H
#define MODEL_DASHBOARD_CHANGES_H

#include "model/dashboard/board.h"

struct change {
    const telem_metric *metric; /* of the board's figures */
    bool of_mean;               /* in nanoseconds; otherwise of the rate */
    double before;
    double within;
    double weight; /* the more time it explains, and the more it stands out, the higher */
};

/* False if the metric is much as it was, or has only kept step with the leader. */
bool change_of(struct change *change, const struct board *board, const telem_metric *metric);

#endif
