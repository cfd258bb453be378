/* A reader's processes, one a row. */
#ifndef FORMAT_PROCESSES_H
#define FORMAT_PROCESSES_H

#include <telemetry/reader.h>

#include "format/style.h"

void processes_text(struct text *out, const telem_reader *reader, const struct style *style);
void processes_json(struct text *out, const telem_reader *reader);

#endif
