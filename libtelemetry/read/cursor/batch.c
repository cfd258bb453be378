#include "batch.h"

#include <stdlib.h>
#include <string.h>

#include "../decode/lanes.h"
#include "../decode/records.h"

/* One poll of one process. */
struct pass {
    struct batch *batch;
    struct source *source;
    struct segment *segment;
};

/* A walk backwards through the copy of a ring. */
struct walk {
    struct shm_ring_copy copy;
    const uint64_t *words; /* of the record at hand */
    size_t length;
    uint64_t lost;   /* submissions that have their first piece, but not their last */
    uint32_t extras; /* that were met */
    uint64_t unread; /* at the ring's end: the pieces of a submission that is being written */
};

static struct decoded *new_decoded(struct pass *pass, const uint64_t *ring)
{
    struct batch *batch = pass->batch;
    struct decoded *decoded = arena_alloc(&batch->arena, 1, sizeof(*decoded));

    if (!decoded || batch->decoded.count > UINT32_MAX)
        return NULL;
    *decoded = (struct decoded){
        .source = pass->source,
        .ring = ring,
        .ring_number = batch->ring_count,
        .index = (uint32_t)batch->decoded.count,
        .record = {.process = &pass->source->process,
                   .session_ns = TELEM_UNKNOWN,
                   .duration_ns = TELEM_UNKNOWN},
    };
    return list_append(&batch->decoded, (const void *)&decoded, sizeof(void *)) ? decoded : NULL;
}

static const struct decoded *find_shared(const struct batch *batch, uint64_t trailer)
{
    uint32_t timer = shm_trailer_subject(trailer);

    if (timer >= batch->by_timer.count)
        return NULL;

    const struct decoded *shared = ((const struct decoded **)batch->by_timer.items)[timer];
    while (shared && shared->trailer != trailer)
        shared = shared->same_timer;
    return shared;
}

/* Lets the ring's other spans with this trailer use what was decoded. */
static bool share(struct batch *batch, struct decoded *span, uint64_t trailer)
{
    uint32_t timer = shm_trailer_subject(trailer);

    if (timer >= batch->by_timer.count) {
        size_t added = timer + 1 - batch->by_timer.count;
        void *room = list_extend(&batch->by_timer, added, sizeof(void *));

        if (!room)
            return false;
        memset(room, 0, added * sizeof(void *));
    }

    const struct decoded **first = (const struct decoded **)batch->by_timer.items + timer;
    span->trailer = trailer;
    span->same_timer = *first;
    *first = span;
    return true;
}

static bool add_gap(struct pass *pass, telem_record gap)
{
    struct decoded *decoded = new_decoded(pass, NULL);

    if (!decoded)
        return false;
    decoded->record.type = TELEM_RECORD_GAP;
    decoded->record.tid = gap.tid;
    decoded->record.time_ns = gap.time_ns;
    decoded->record.lost = gap.lost;
    decoded->record.lost_launches = gap.lost_launches;

    struct place place = {gap.time_ns, decoded->index, 0};
    return list_append(&pass->batch->places, &place, sizeof(place));
}

/* There is room: see walk_ring(). */
static void add_place(struct batch *batch, const struct walk *walk, const struct decoded *decoded)
{
    uint64_t time_ns = walk->words[SHM_AT_TIME] + decoded->source->shift_ns;

    ((struct place *)batch->places.items)[batch->places.count++] =
        (struct place){time_ns, decoded->index, (uint32_t)(walk->words - walk->copy.words)};
}

static void step_back(struct walk *walk)
{
    walk->length = shm_trailer_length(walk->words[-1]);
    walk->words -= walk->length;
}

/* Steps back over the earlier pieces of the submission at hand, and returns how many it has. */
static uint64_t step_to_first_piece(struct walk *walk)
{
    uint64_t number = walk->words[SHM_AT_ID];
    uint64_t pieces = 1;

    for (; walk->words > walk->copy.words; pieces++) {
        struct walk earlier = *walk;

        step_back(&earlier);
        if (shm_trailer_type(walk->words[-1]) != SHM_RECORD_SUBMISSION ||
            earlier.length <= SHM_HEAD_WORDS || earlier.words[SHM_AT_ID] != number)
            break;
        *walk = earlier;
    }
    return pieces;
}

static bool take_submission(struct pass *pass, struct walk *walk)
{
    struct arena *arena = &pass->batch->arena;
    bool is_newest = walk->words + walk->length == walk->copy.words + walk->copy.word_count;
    telem_submission *submission = arena_alloc(arena, 1, sizeof(*submission));
    struct decoded *decoded = new_decoded(pass, walk->copy.words);
    bool whole;

    if (!submission || !decoded ||
        !submission_decode(pass->segment, walk->copy.words, walk->words, walk->length, arena,
                           submission, &whole))
        return false;

    uint64_t pieces = step_to_first_piece(walk);
    bool has_first = walk->length > SHM_SUBMISSION_WORDS && walk->words[SHM_AT_FIRST_RANGE] == 0;

    if (whole) {
        decoded->record.type = TELEM_RECORD_SUBMISSION;
        decoded->record.submission = submission;
        add_place(pass->batch, walk, decoded);
    } else if (is_newest && has_first && pass->source->process.state == TELEM_STATE_RUNNING) {
        walk->unread = pieces;
        return true;
    } else {
        walk->lost += has_first;
    }
    walk->extras += (uint32_t)pieces - has_first;
    return true;
}

static bool take_record(struct pass *pass, struct walk *walk)
{
    uint64_t trailer = walk->words[walk->length - 1];
    unsigned type = shm_trailer_type(trailer);
    const struct decoded *shared = find_shared(pass->batch, trailer);

    if (shared) {
        add_place(pass->batch, walk, shared);
        return true;
    }
    if (!record_is_known(type))
        return true;
    if (walk->length <= (type == SHM_RECORD_LAUNCH ? (size_t)SHM_LAUNCH_WORDS : SHM_HEAD_WORDS))
        return !segment_damaged(pass->segment, "a record is too short");
    if (type == SHM_RECORD_SUBMISSION)
        return take_submission(pass, walk);

    struct decoded *decoded = new_decoded(pass, walk->copy.words);
    if (!decoded || !record_decode(pass->segment, walk->words, walk->length, &pass->batch->arena,
                                   &decoded->record))
        return false;
    walk->extras += type == SHM_RECORD_THREAD;
    if (type == SHM_RECORD_THREAD)
        return !decoded->record.name ||
               source_name_thread(pass->source, shm_origin_tid(walk->words[SHM_AT_ORIGIN]),
                                  decoded->record.name, walk->words[SHM_AT_TIME]);
    if (type == SHM_RECORD_SPAN && !share(pass->batch, decoded, trailer))
        return false;
    add_place(pass->batch, walk, decoded);
    return true;
}

static void reverse(struct place *places, size_t count)
{
    for (size_t low = 0; low < count / 2; low++) {
        struct place swapped = places[low];

        places[low] = places[count - 1 - low];
        places[count - 1 - low] = swapped;
    }
}

static bool walk_ring(struct pass *pass, struct walk *walk)
{
    struct list *places = &pass->batch->places;
    size_t first = places->count;

    pass->batch->ring_count++;
    pass->batch->by_timer.count = 0;
    if (!list_extend(places, walk->copy.end - walk->copy.first, sizeof(struct place)))
        return false;
    places->count = first;
    for (walk->words = walk->copy.words + walk->copy.word_count; walk->words > walk->copy.words;) {
        step_back(walk);
        if (!take_record(pass, walk))
            return false;
    }
    reverse((struct place *)places->items + first, places->count - first);
    return true;
}

/* Of `overwritten` entries, how many were records: the extras that were never met are not. */
static uint64_t without_extras(struct ring_position *position, uint32_t extras,
                               uint64_t overwritten)
{
    /* Below zero while the writer has yet to count an extra that was met. */
    int32_t unmet = (int32_t)(extras - position->extras);

    if (unmet < 0)
        return overwritten;

    uint64_t excused = (uint64_t)unmet < overwritten ? (uint64_t)unmet : overwritten;
    position->extras += (uint32_t)excused;
    return overwritten - excused;
}

static bool read_ring(struct pass *pass, const struct shm_lane *lane, bool launches,
                      struct ring_position *position)
{
    const struct shm_ring *ring = launches ? &lane->launches : &lane->records;
    /* Acquire: the head must be past every extra that is counted. */
    uint32_t extras = load_acquire(&ring->extras);
    struct walk walk = {0};
    uint64_t from = position->next;
    uint64_t count;

    if (!lane_ring_count(pass->segment, ring, &count))
        return false;
    /* A process whose newest copy is removed falls back to an older one. */
    if (count == from || (count < from && pass->segment->saved))
        return true;
    if (pass->batch->limit && count > from && count - from > pass->batch->limit)
        from = count - pass->batch->limit;
    if (!lane_read_ring(pass->segment, ring, from, &position->buffer, &walk.copy))
        return false;
    if (walk.copy.first < position->next)
        return !segment_damaged(pass->segment, "a ring's head went backwards");
    if (walk.copy.word_count && !walk_ring(pass, &walk))
        return false;
    position->extras += walk.extras;
    walk.lost += without_extras(position, extras, walk.copy.first - position->next);
    position->next = walk.copy.end - walk.unread;
    if (!walk.lost)
        return true;

    /* The gap stands just before the oldest record that is left. */
    telem_record gap = {.lost = walk.lost, .lost_launches = launches};
    if (walk.length > SHM_LAUNCH_WORDS) {
        gap.tid = shm_origin_tid(walk.words[SHM_AT_ORIGIN]);
        gap.time_ns = segment_time_ns(pass->segment, walk.words[SHM_AT_TIME]);
    } else {
        gap.tid = load_relaxed(&lane->tid);
        gap.time_ns = segment_now_ns(pass->segment);
    }
    return add_gap(pass, gap);
}

static bool read_lanes(struct pass *pass)
{
    struct segment *segment = pass->segment;
    struct list *rings = &pass->source->rings;
    size_t ring_count = 2 * segment->lanes.count;
    size_t added = ring_count > rings->count ? ring_count - rings->count : 0;
    struct ring_position *positions = list_extend(rings, added, sizeof(*positions));

    if (!positions)
        return false;
    memset(positions, 0, added * sizeof(*positions));
    positions = rings->items;
    for (size_t i = 0; i < ring_count; i++) {
        if (!read_ring(pass, lane_at(segment, i / 2), i % 2 == 0, &positions[i]))
            return false;
    }
    return true;
}

static bool report_ringless(struct pass *pass)
{
    uint64_t reported = pass->source->ringless_records;
    uint64_t dropped = load_relaxed(&pass->segment->header->dropped_records);

    pass->source->ringless_records = dropped;
    return dropped <= reported ||
           add_gap(pass, (telem_record){.time_ns = pass->source->process.now_ns,
                                        .lost = dropped - reported});
}

static int read_process(void *context)
{
    struct pass *pass = context;
    struct segment *segment = pass->segment;
    size_t known = pass->batch->places.count;

    if (!lanes_sync(segment) || !read_lanes(pass) || !report_ringless(pass))
        return segment_failure(segment);
    if (pass->batch->places.count > known &&
        (!source_sync_sessions(pass->source, segment) ||
         !source_sync_threads(pass->source, segment, &pass->batch->arena)))
        return segment_failure(segment);
    return 0;
}

int batch_read(struct batch *batch, struct source *source, struct segment *segment,
               telem_error *error)
{
    struct pass pass = {.batch = batch, .source = source, .segment = segment};
    size_t known = batch->places.count;
    int status = segment_guarded(segment, read_process, &pass, error);

    if (status < 0)
        batch->places.count = known;
    return status;
}

static const struct decoded *decoded_at(const struct batch *batch, const struct place *place)
{
    return ((const struct decoded *const *)batch->decoded.items)[place->decoded];
}

static const uint64_t *words_at(const struct batch *batch, const struct place *place)
{
    return decoded_at(batch, place)->ring + place->offset;
}

/* Among records of one time: gaps, then what lasts longer. */
static uint64_t precedence(const struct batch *batch, const struct place *place)
{
    if (decoded_at(batch, place)->record.type == TELEM_RECORD_GAP)
        return UINT64_MAX;

    uint64_t duration_ns = words_at(batch, place)[SHM_AT_DURATION];
    return duration_ns == SHM_UNKNOWN ? 0 : duration_ns;
}

static int compare_simultaneous(const void *left_item, const void *right_item, void *batch)
{
    const struct place *left = left_item;
    const struct place *right = right_item;
    int order = COMPARE(precedence(batch, right), precedence(batch, left));

    if (!order)
        order =
            COMPARE(decoded_at(batch, left)->ring_number, decoded_at(batch, right)->ring_number);
    return order ? order : COMPARE(left->offset, right->offset);
}

void batch_sort(struct batch *batch)
{
    places_sort(&batch->places, compare_simultaneous, batch);
}

void batch_record(const struct batch *batch, const struct place *place, telem_record *record)
{
    const struct decoded *decoded = decoded_at(batch, place);

    *record = decoded->record;
    if (record->type != TELEM_RECORD_GAP)
        record_complete(record, decoded->source, words_at(batch, place));
    record->thread_name = source_thread_name(decoded->source, record->tid);
}

void batch_clear(struct batch *batch)
{
    batch->places.count = 0;
    batch->decoded.count = 0;
    batch->ring_count = 0;
    arena_release(&batch->arena);
}

void batch_free(struct batch *batch)
{
    arena_release(&batch->arena);
    free(batch->places.items);
    free(batch->decoded.items);
    free(batch->by_timer.items);
}
