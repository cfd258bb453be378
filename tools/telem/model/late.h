/*
 * Late is not lost. Work that a running program has waited for, and that the driver has not handed
 * over yet, will be in a later window. It spoils a sample, but is no reason for an alarm.
 */
#ifndef MODEL_LATE_H
#define MODEL_LATE_H

#include <string.h>

#include <telemetry/reader.h>

static inline bool cause_is_late(const telem_cause *cause)
{
    return strcmp(cause->name, "records_late") == 0;
}

/* Whether the snapshot lacks anything that no later one will have. */
static inline bool snapshot_has_loss(const telem_snapshot *snapshot)
{
    const telem_cause *cause;

    for (size_t i = 0; (cause = telem_snapshot_incomplete(snapshot, i)); i++)
        if (!cause_is_late(cause))
            return true;
    return false;
}

#endif
