/* A snapshot for people and for spreadsheets, and the list of processes. */
#ifndef SNAPSHOT_SNAPSHOT_H
#define SNAPSHOT_SNAPSHOT_H

#include <telemetry/reader.h>

#include "base/text.h"
#include "text/style.h"

/* What a command may add. */
struct snapshot_extras {
    unsigned by; /* bits of BY_CHOICES: the rows to show */
    const struct verdicts *verdicts;
};

/* A heading, then each part that has something to show. */
void snapshot_text_with(struct text *out, const telem_snapshot *snapshot,
                        const struct snapshot_extras *extras, const struct style *style);
void snapshot_text(struct text *out, const telem_snapshot *snapshot, const struct style *style);

/* A line for each metric, op, row and cause of loss, after the heading if this is the `first`. */
void snapshot_csv(struct text *out, const telem_snapshot *snapshot, unsigned by, bool first);

/* A reader's processes, one a row. */
void processes_text(struct text *out, const telem_reader *reader, const struct style *style);
void processes_json(struct text *out, const telem_reader *reader);

#endif
