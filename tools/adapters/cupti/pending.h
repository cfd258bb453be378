/*
 * Work that was submitted and is not yet known to be in the figures. It gives each record its
 * origin, and knows whether anything that the program has waited for is still missing.
 *
 * A kernel is pending until its record comes. A graph or a copy may have more records than it owes,
 * so it is pending until all buffers that could hold one have come back.
 */
#ifndef ADAPTERS_CUPTI_PENDING_H
#define ADAPTERS_CUPTI_PENDING_H

#include "cupti/streams.h"
#include "cupti/submissions.h"

/* Every call below needs the lock. Of CUPTI, only its parser may be called under it. */
void pending_lock(void);
void pending_unlock(void);

/* Adds what threads have submitted since the last call. Past a limit, the oldest work is lost. */
void pending_take_submissions(void);

/* Ends a batch of changes: updates the gauges, and gives used notes back to their threads. */
void pending_publish(void);

/* The submission that a record belongs to, or NULL. pending_note_record() must follow. */
struct submission *pending_find(uint32_t correlation_id, bool is_kernel);
void pending_note_record(struct submission *submission, bool is_kernel, uint64_t bytes,
                         uint64_t now_ns);

/* Notes that a wait has covered this work. */
void pending_note_wait(const struct cover *cover);

/* Whether work that the program has waited for may still lack records. */
bool pending_has_awaited(void);

/* Whether work that nobody has waited for may still run. */
bool pending_has_unfinished(void);

/* Snapshots say `records_late` for as long as awaited work is pending. */
void pending_report_late(void);

/* Before and after each flush. After the last one, nothing more can come. */
enum flush { FLUSH_AT_WAIT, FLUSH_PERIODIC, FLUSH_LAST };
void pending_begin_flush(void);
void pending_end_flush(enum flush flush);

#endif
