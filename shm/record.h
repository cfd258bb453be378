/* The layouts of the records in a lane's two rings. */
#ifndef SHM_RECORD_H
#define SHM_RECORD_H

#include "shm/ring.h"
#include "shm/segment.h"

/*
 * What a type's `subject` is, and what follows its head. Readers pass over types that they do not
 * know. All but launches go to the ring `records`.
 */
enum shm_record_type {
    SHM_RECORD_LAUNCH = 1,      /* kernel id; see enum shm_launch_word */
    SHM_RECORD_SPAN,            /* timer id; nothing */
    SHM_RECORD_MARK,            /* the id of a timer that it fed, or 0; the field label, or none */
    SHM_RECORD_SUBMISSION,      /* the id of its counter; see enum shm_submission_word */
    SHM_RECORD_OP,              /* its name's string; fields, as for all below */
    SHM_RECORD_TENSOR,          /* 0 */
    SHM_RECORD_ALLOC,           /* 0 */
    SHM_RECORD_FREE,            /* 0 */
    SHM_RECORD_DEVICE_INTERVAL, /* 0; the head's time is when it was recorded */
    SHM_RECORD_DEVICE_MEMORY,   /* 0 */
    SHM_RECORD_CUSTOM,          /* its kind's string */
    SHM_RECORD_THREAD,          /* 0; the field label names the thread of its origin */
    SHM_RECORD_STREAM_EVENT,    /* 0; the fields label, device, stream and bytes */
};

enum shm_record_flag {
    SHM_RECORD_KIND_MASK = 3, /* of a span: 0 function, 1 op, 2 module */
    SHM_RECORD_DETACHED = 4,
    SHM_RECORD_CHANGED = 8,
    SHM_RECORD_PLACED = 16,  /* a launch that has a device and a stream word */
    SHM_RECORD_ASYNC = 32,   /* a span that is detached only because its code may pause */
    SHM_RECORD_LOCATED = 64, /* the span's slot has a site; in a record it means nothing */
};

static inline uint64_t shm_trailer(enum shm_record_type type, unsigned flags, uint32_t subject,
                                   uint64_t length)
{
    return (uint64_t)subject << 32 | (uint64_t)flags << 24 | (uint64_t)type << 16 | length;
}

static inline size_t shm_trailer_length(uint64_t trailer)
{
    return trailer & SHM_RING_LENGTH_MASK;
}

static inline unsigned shm_trailer_type(uint64_t trailer)
{
    return (uint8_t)(trailer >> 16);
}

static inline unsigned shm_trailer_flags(uint64_t trailer)
{
    return (uint8_t)(trailer >> 24);
}

static inline uint32_t shm_trailer_subject(uint64_t trailer)
{
    return (uint32_t)(trailer >> 32);
}

/* The head of every record; a launch's ends before the id. */
enum shm_head_word {
    SHM_AT_TIME,     /* its start, on CLOCK_MONOTONIC */
    SHM_AT_ORIGIN,   /* see shm_origin() */
    SHM_AT_PARENT,   /* the span that it lies in, or 0 */
    SHM_AT_DURATION, /* or SHM_UNKNOWN */
    SHM_AT_ID,       /* of the span that it ends, or 0; a submission's number in the lane, from 0 */
    SHM_HEAD_WORDS,
};

static inline uint64_t shm_origin(uint32_t tid, uint32_t session)
{
    return (uint64_t)tid << 32 | session;
}

static inline uint32_t shm_origin_tid(uint64_t origin)
{
    return (uint32_t)(origin >> 32);
}

static inline uint32_t shm_origin_session(uint64_t origin)
{
    return (uint32_t)origin;
}

/* After these come the launch's values: as many as its kernel has keys, or none. */
enum shm_launch_word {
    SHM_LAUNCH_WORDS = SHM_AT_ID,
    SHM_AT_DEVICE = SHM_LAUNCH_WORDS,
    SHM_AT_STREAM,
    SHM_PLACED_LAUNCH_WORDS,
};

/*
 * A submission is one or more consecutive pieces. After these come offset and bytes of each range.
 */
enum shm_submission_word {
    SHM_AT_RANGE_COUNT = SHM_HEAD_WORDS, /* of the whole submission */
    SHM_AT_FIRST_RANGE,                  /* of this piece */
    SHM_SUBMISSION_WORDS,
};

#define SHM_LONGEST_LAUNCH (SHM_PLACED_LAUNCH_WORDS + SHM_MAX_KEYS + 1)
#define SHM_LONGEST_RECORD 2048

/* A field is a tag and then the words that its type says. An absent field is left out. */
enum shm_field_type {
    SHM_FIELD_UINT, /* one word, as for the next three */
    SHM_FIELD_INT,
    SHM_FIELD_DOUBLE,
    SHM_FIELD_BOOL,
    SHM_FIELD_TEXT,  /* `count` bytes, the last a NUL, padded to whole words */
    SHM_FIELD_UINTS, /* `count` words */
    SHM_FIELD_TEXTS, /* `count` bytes of texts, each with its NUL, padded to whole words */
    SHM_FIELD_NAME,  /* one word: the reference of a string */
};

/* A key is one of these or, from SHM_FIRST_STRING_KEY on, the reference of a string. */
enum shm_key {
    SHM_KEY_LABEL = 1,
    SHM_KEY_INPUTS,
    SHM_KEY_OUTPUT,
    SHM_KEY_SHAPE,
    SHM_KEY_DTYPE,
    SHM_KEY_DEVICE,
    SHM_KEY_INPUT_DENSE_BYTES,
    SHM_KEY_OUTPUT_DENSE_BYTES,
    SHM_KEY_TENSOR_ID,
    SHM_KEY_REQUIRES_GRAD,
    SHM_KEY_CATEGORY,
    SHM_KEY_DENSE_BYTES,
    SHM_KEY_STORAGE_ID,
    SHM_KEY_OP_NAME,
    SHM_KEY_BYTES,
    /* False: an alloc of a live storage or into a full table, or a free without an alloc. */
    SHM_KEY_COUNTED,
    /* After a counted alloc or free: the gauges of its category, and of its whole device. */
    SHM_KEY_LIVE_BYTES,
    SHM_KEY_DEVICE_LIVE_BYTES,
    SHM_KEY_STREAM,
    SHM_KEY_CLOCK,
    SHM_KEY_BACKEND,
    SHM_KEY_DEVICE_START_NS,
    SHM_KEY_DEVICE_DURATION_NS,
    SHM_KEY_USED_BYTES,
    SHM_KEY_FREE_BYTES,
    SHM_KEY_RESERVED_BYTES,
    SHM_KEY_CAPACITY_BYTES,
    SHM_FIRST_STRING_KEY = sizeof(struct shm_header) / SHM_WORD,
};

static inline uint64_t shm_tag(uint32_t key, enum shm_field_type type, size_t count)
{
    return (uint64_t)key << 32 | (uint64_t)type << 24 | count;
}

struct shm_field {
    uint32_t key;
    enum shm_field_type type;
    size_t count;
    const uint64_t *data;
};

/*
 * Reads the field at `*at`, in a copy of a record whose trailer is at `end`, and steps past it.
 * False if it is malformed; texts that it returns do end with a NUL.
 */
bool shm_field_read(const uint64_t **at, const uint64_t *end, struct shm_field *field);

/* The name of a key below SHM_FIRST_STRING_KEY, or NULL for one that a later version uses. */
const char *shm_key_name(uint32_t key);

#endif
