/* The owner's side of a lane's stack of open spans, and of their labels, off the fast path. */
#ifndef RECORD_OPEN_SPANS_H
#define RECORD_OPEN_SPANS_H

#include "breakdown.h"
#include "writer.h"

/* False, with the error counted, if every slot holds an open span. */
bool open_spans_make_room(struct thread *thread, size_t label_bytes);

/* Stores a mark's label for the slot above the top. If the labels are full, it has none. */
void open_spans_put_label(struct thread *thread, const char *label, size_t bytes);

/* Copies the label that a mark was begun with into its record. */
void open_spans_write_label(struct writer *writer, const struct shm_slot *slot);

struct frame *open_spans_find(const struct thread *thread, uint64_t id);

/* Frees the frame, and takes its timer out of the paths inside it. */
void open_spans_close(struct thread *thread, struct frame *frame);

/* Closes the borrowed entries whose spans have ended, and returns `thread`. */
struct thread *open_spans_end_loans(struct thread *thread);

/* The row of a span of `timer` that begins in `path`. It has no cell if none can be made. */
struct span_row open_spans_row(struct thread *thread, uint32_t timer, uint32_t path);

/* Fills in all but the slot of the frame above the top, for a span of `timer` or, with 0, a mark.
 */
void open_spans_prepare(struct thread *thread, uint32_t timer);

/* The path inside the span `id`, which is 0 for none. PATH_LOST unless this thread is in it. */
uint32_t open_spans_path_in(const struct thread *thread, uint64_t id);

/* A timer's span that has no slot is in no path, so while one is open the thread's path is lost. */
void open_spans_enter_too_deep(struct thread *thread);
void open_spans_leave_too_deep(struct thread *thread);

#endif
