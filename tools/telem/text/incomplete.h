/* How every output says that a snapshot's figures may be too low. */
#ifndef TEXT_INCOMPLETE_H
#define TEXT_INCOMPLETE_H

#include <telemetry/reader.h>

#include "text/style.h"

/*
 * Appends the raw sentence on one cause, with how often it struck and the way out:
 * "incomplete: error no_space (3 times): the file system is full; ...". False past the last cause.
 */
bool incomplete_sentence(struct text *out, const telem_snapshot *snapshot, size_t index);

/* A line for each cause; nothing if the figures are exact. */
void incomplete_print(struct text *out, const telem_snapshot *snapshot, const struct style *style);

/*
 * The members "incomplete" (the causes), "advice" (their sentences) and "dropped": {"processes"}.
 */
void incomplete_json(struct text *out, const telem_snapshot *snapshot);

/* The same without work that is only late. */
void incomplete_banners_json(struct text *out, const telem_snapshot *snapshot);

#endif
