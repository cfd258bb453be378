#ifndef TELEM_FORMAT_GATE_DRAFT_H
#define TELEM_FORMAT_GATE_DRAFT_H

#include "format/text.h"
#include "gate/draft.h"

/* A budget file, with the rules on noisy figures as comments. */
void print_draft(struct text *out, const struct draft *draft);

#endif
