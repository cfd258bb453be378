/*
 * Holds what a listing of the directory finds against the ledgers of the reader's jobs: the one
 * that is its target and those inside it or, for a reader of everything, all.
 */
#ifndef READ_ATTACH_JOBS_H
#define READ_ATTACH_JOBS_H

#include "reader.h"

/*
 * Before a refresh: if the target's job was over at the last one, lets it go. If its ledger has
 * been deleted, counts what that knew of as missing.
 */
void jobs_review_target(telem_reader *reader);

/* Before the listing: finds the reader's jobs, and reads their ledgers. Returns 0 or -errno. */
int jobs_read(telem_reader *reader, int directory);

/* The same for `job` and the jobs inside it, whatever the target is. It awaits nothing. */
int jobs_read_family(telem_reader *reader, int directory, uint64_t job);

/* After the listing: shows the members of inner jobs as the outermost's. False with no memory. */
bool jobs_name_inner_members(telem_reader *reader, int directory);

/* After the listing: works out how many are missing, given the segments that can be read. */
void jobs_balance(telem_reader *reader, int directory);

/* Stops awaiting the target's job, and removes it if it is released and has no other reader. */
void jobs_let_go(telem_reader *reader);

#endif
