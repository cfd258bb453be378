/* Keeping a reader's processes up to date. Each returns 0 or -errno. */
#ifndef READ_ATTACH_REFRESH_H
#define READ_ATTACH_REFRESH_H

#include "reader.h"

/* Without `may_be_empty`, a target that matches nothing is -ESRCH. */
int reader_refresh(telem_reader *reader, bool may_be_empty, telem_error *error);

/*
 * A refresh that the reader's user did not ask for. The processes and remarks that the user may be
 * holding stay valid, and those that were about to leave stay listed, unless they have been folded.
 */
int reader_catch_up(telem_reader *reader, telem_error *error);

#endif
