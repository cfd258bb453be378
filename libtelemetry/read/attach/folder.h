/* A folder of saved copies, which their writers replace whole. */
#ifndef READ_ATTACH_FOLDER_H
#define READ_ATTACH_FOLDER_H

#include "reader.h"

/*
 * Makes the reader's segments, of which none may be set aside, the images that the folder has now.
 * It opens only the files that have changed. Returns 0 or -errno.
 */
int folder_renew(telem_reader *reader, telem_error *error);

/* Fails with -ESRCH, and says why, if the reader has found no process. */
int folder_fail_if_empty(const telem_reader *reader, telem_error *error);

/* Whether it holds nothing but drafts, as before a job's first copy. */
bool folder_is_empty(const char *path);

#endif
