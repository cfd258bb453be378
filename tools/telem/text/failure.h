/* The exceptions that ended processes, in words. */
#ifndef TEXT_FAILURE_H
#define TEXT_FAILURE_H

#include <telemetry/reader.h>

#include "text/style.h"

/* Appends "RuntimeError in step > metrics, at train.py:88", as users' raw bytes. */
void failure_spell(struct text *out, const telem_failure *failure);

/* A line for each of the first few processes that failed, the earliest first. */
void failures_text(struct text *out, const telem_snapshot *snapshot, const struct style *style);

#endif
