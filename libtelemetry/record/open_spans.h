/* The owner's side of a lane's stack of open spans, and of their labels, off the fast path. */
#ifndef RECORD_OPEN_SPANS_H
#define RECORD_OPEN_SPANS_H

#include "writer.h"

/* False, with the error counted, if every slot holds an open span. */
bool open_spans_make_room(struct thread *thread, size_t label_bytes);

/* Stores a mark's label for the slot above the top. If the labels are full, it has none. */
void open_spans_put_label(struct thread *thread, const char *label, size_t bytes);

/* Copies the label that a mark was begun with into its record. */
void open_spans_write_label(struct writer *writer, const struct shm_slot *slot);

struct shm_slot *open_spans_find(const struct thread *thread, uint64_t id);

void open_spans_close(struct thread *thread, struct shm_slot *slot);

#endif
