/*
 * What a process owes to those who reset the windows of its name, so that they add up though it
 * comes and goes between two resets. libtelemetry/read/attach/roll.h is the other half.
 */
#ifndef RECORD_NAME_H
#define RECORD_NAME_H

#include "file.h"

/* Once the published file has this `name`. */
void name_count_process(const struct file *file, const char *name);

/*
 * Removes a published file; the mapping stays. If the windows of `name` are being reset, a file
 * that `may_stay` is left to the reset that reports its last figures.
 */
void name_remove_at_exit(const struct file *file, const char *name, bool may_stay);

#endif
