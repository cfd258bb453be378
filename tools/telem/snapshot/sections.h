/* The sections of a snapshot's text. */
#ifndef SNAPSHOT_SECTIONS_H
#define SNAPSHOT_SECTIONS_H

#include <telemetry/reader.h>

#include "base/text.h"
#include "text/style.h"

/* A table for each kind of metric, after an empty line. */
void snapshot_figures(struct text *out, const telem_snapshot *snapshot, unsigned by,
                      const struct style *style);

/* The last launches and submissions, and where each thread is. */
void snapshot_activity(struct text *out, const telem_snapshot *snapshot, const struct style *style);

/* Where the time of PyTorch's steps goes. */
void snapshot_steps(struct text *out, const telem_snapshot *snapshot, const struct style *style);

/* A line for each kind of loss and error, with its cause and the way out. */
void snapshot_notes(struct text *out, const telem_snapshot *snapshot, const struct style *style);

#endif
