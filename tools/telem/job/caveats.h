/* What a reader of the adapters' figures should know, though nothing was lost. */
#ifndef JOB_CAVEATS_H
#define JOB_CAVEATS_H

#include <telemetry/reader.h>

/* Prints a line for each caveat that applies. */
void caveats_remark(const telem_snapshot *snapshot);

#endif
