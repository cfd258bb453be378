/* The timers' means from rank to rank, as a table and in JSON. */
#ifndef TEXT_SPREAD_H
#define TEXT_SPREAD_H

#include "model/verdict.h"
#include "text/columns.h"

/* A row is, or starts with, a struct spread. */
extern const struct column spread_column_list[6];
extern const struct columns spread_columns;

/* The table after an empty line; nothing with fewer than two ranks. */
void spread_text(struct text *out, const struct verdicts *verdicts, const struct style *style);

/* The member "spread" of the object that is being written. */
void spread_json(struct text *out, const struct verdicts *verdicts);

#endif
