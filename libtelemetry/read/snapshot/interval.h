/* What one process recorded between two of its totals, metric by metric and row by row. */
#ifndef READ_SNAPSHOT_INTERVAL_H
#define READ_SNAPSHOT_INTERVAL_H

#include "../decode/part.h"

struct interval {
    const struct part *part;   /* its end */
    const struct totals *from; /* its start */
};

/* One metric with its figures. Its rows are empty, and a timer needs `room` for its buckets. */
void interval_metric(const struct interval *interval, const struct entry *entry,
                     telem_metric *metric, telem_bucket *room);

telem_row interval_row(const struct interval *interval, const struct row_entry *entry);

/* What of a metric is in none of the process's rows of one breakdown. */
telem_tally interval_unsplit(const struct interval *interval, const struct entry *entry,
                             telem_by by);

#endif
