/*
 * A segment counts a sample in one row: that of its site and path if it has a site, else that of
 * its path. So each of the two breakdowns lacks the other's samples, until they are shared out
 * here.
 */
#ifndef READ_SNAPSHOT_SITES_H
#define READ_SNAPSHOT_SITES_H

#include "../metric/rows.h"

/* For a metric that has rows by site. False with no memory. */
bool sites_share_out(struct arena *arena, telem_metric *metric);

#endif
