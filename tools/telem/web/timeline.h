/*
 * What the page draws of a reading between two times. The longest events stand singly, the rest
 * are joined into runs, and each track says from when it is whole: nothing that is left out may
 * look like idle time.
 */
#ifndef WEB_TIMELINE_H
#define WEB_TIMELINE_H

#include "web/ring_reading.h"

struct times {
    uint64_t from_ns;
    uint64_t to_ns;
};

/* Neighbouring events that are too short to be shown singly. */
struct event_run {
    struct times times;
    uint64_t count;
};

/* A thread's spans, its launches that have no device, or a stream of a device. */
struct timeline_track {
    size_t index;
    const telem_process *process;
    bool has_launches; /* or copies; otherwise it has spans */
    uint32_t tid;
    const char *thread_name;
    uint64_t device;
    uint64_t stream;
    uint64_t cut_ns; /* what lay before this has left the rings; 0 if nothing has */
    struct event_run *runs;
    size_t run_count;
    size_t run_capacity;
};

struct timeline_event {
    telem_record record;
    const struct timeline_track *track;
    bool is_open;
};

struct timeline {
    struct times extent; /* of the whole reading */
    struct times shown;
    uint64_t event_count; /* in the whole reading */
    struct keyed tracks;
    struct timeline_event *events; /* by start, and then the open spans */
    size_t count;
    size_t capacity;
};

/* All of the reading. */
#define TIMES_ALL ((struct times){0, UINT64_MAX})

/* It points into the reading. */
struct timeline timeline_of(struct ring_reading *reading, struct times shown);
void timeline_free(struct timeline *timeline);

/* The period_key() of its timer or kernel. */
uint64_t timeline_key(const telem_record *record);

/* From the start of the last few events with this key on; TIMES_ALL if there are no more. */
struct times timeline_newest(struct ring_reading *reading, uint64_t key);

/* The longest event with this key; its name is NULL if there is none. */
telem_record timeline_slowest(struct ring_reading *reading, uint64_t key);

#endif
