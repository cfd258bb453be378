#include "web/timeline.h"

#include "model/history_period.h"
#include "model/record.h"

enum { MOST_EVENTS = 4000, MOST_RUNS = 6000, FINEST_RUNS_A_TRACK = 600, FEWEST_RUNS_A_TRACK = 20 };
enum { NEWEST_SPANS = 3, NEWEST_LAUNCHES = 40 };

struct making {
    struct timeline timeline;
    struct keyed cuts;      /* a time for each ring that has lost records */
    telem_record last_gap;  /* if the record before this was one */
    uint64_t *durations_ns; /* of the events between the two times */
    size_t duration_count;
    size_t duration_capacity;
    uint64_t shortest_ns; /* that stands singly */
    size_t ties_to_skip;  /* of those that are just that long, the oldest */
    uint64_t joined_gap_ns;
};

static bool is_event(const telem_record *record)
{
    return record->type == TELEM_RECORD_LAUNCH || record->type == TELEM_RECORD_SPAN ||
           record->type == TELEM_RECORD_MARK || record->type == TELEM_RECORD_STREAM_EVENT;
}

uint64_t timeline_key(const telem_record *record)
{
    const telem_launch_record *launch = record->launch;

    return period_key(&(telem_metric){launch ? TELEM_KIND_KERNEL : TELEM_KIND_TIMER,
                                      record->name ? record->name : "", record->labels,
                                      record->label_count, launch ? launch->precision : NULL});
}

static struct timeline_track *track_of(struct timeline *timeline, const telem_record *record)
{
    struct timeline_track wanted = {.index = keyed_count(&timeline->tracks),
                                    .process = record->process,
                                    .tid = record->tid,
                                    .thread_name = record->thread_name,
                                    .device = TELEM_UNKNOWN,
                                    .stream = TELEM_UNKNOWN};
    bool added;

    if (record->launch) {
        wanted.has_launches = true;
        wanted.device = record->launch->device;
        wanted.stream = record->launch->stream;
    } else if (record->type == TELEM_RECORD_STREAM_EVENT) {
        wanted.has_launches = true;
        wanted.device = record_uint(record, "device");
        wanted.stream = record_uint(record, "stream");
    }

    bool of_thread = wanted.device == TELEM_UNKNOWN && wanted.stream == TELEM_UNKNOWN;
    const uint64_t place[] = {wanted.has_launches, of_thread ? wanted.tid : 0, wanted.device,
                              wanted.stream};
    keyed_text(&timeline->tracks, record->process->id);
    keyed_bytes(&timeline->tracks, place, sizeof(place));

    struct timeline_track *track = keyed_get(&timeline->tracks, sizeof(*track), &added);
    if (added)
        *track = wanted;
    return track;
}

/* Any of a process's rings of launches may have had those of any track. */
static void spell_ring(struct keyed *cuts, const telem_record *record, bool of_launches)
{
    keyed_text(cuts, record->process->id);
    keyed_number(cuts, of_launches ? TELEM_UNKNOWN : record->tid);
}

static void note_cut(struct making *making, const telem_record *gap, uint64_t time_ns)
{
    spell_ring(&making->cuts, gap, gap->lost_launches);

    uint64_t *cut_ns = keyed_get(&making->cuts, sizeof(*cut_ns), NULL);
    if (time_ns > *cut_ns)
        *cut_ns = time_ns;
}

/* A gap stands before the oldest record that is left. If that is a span, its children are gone. */
static void note_gaps(struct making *making, const telem_record *record)
{
    const telem_record *gap = &making->last_gap;

    if (record->type == TELEM_RECORD_GAP) {
        making->last_gap = *record;
        note_cut(making, record, record->time_ns);
    } else if (gap->lost && !gap->lost_launches && record_is_span(record) &&
               record->time_ns == gap->time_ns && record->tid == gap->tid) {
        note_cut(making, gap, record_end_ns(record));
    }
}

static bool is_shown(const struct timeline *timeline, const telem_record *record)
{
    return is_event(record) && record->time_ns <= timeline->shown.to_ns &&
           record_end_ns(record) >= timeline->shown.from_ns;
}

static void survey(void *context, const telem_record *record, bool is_open)
{
    struct making *making = context;
    struct timeline *timeline = &making->timeline;

    if (!is_open)
        note_gaps(making, record);
    if (!is_event(record))
        return;
    track_of(timeline, record);
    timeline->event_count++;
    if (record->time_ns < timeline->extent.from_ns)
        timeline->extent.from_ns = record->time_ns;
    if (record_end_ns(record) > timeline->extent.to_ns)
        timeline->extent.to_ns = record_end_ns(record);
    if (!is_shown(timeline, record))
        return;
    making->durations_ns = memory_reserve(making->durations_ns, &making->duration_capacity,
                                          making->duration_count + 1, sizeof(uint64_t));
    making->durations_ns[making->duration_count++] = known_or_zero(record->duration_ns);
}

static int longest_first(const void *left, const void *right)
{
    return compare_numbers(*(const uint64_t *)right, *(const uint64_t *)left);
}

static void choose_shortest(struct making *making)
{
    if (making->duration_count <= MOST_EVENTS)
        return;
    qsort(making->durations_ns, making->duration_count, sizeof(uint64_t), longest_first);
    making->shortest_ns = making->durations_ns[MOST_EVENTS - 1];
    for (size_t i = MOST_EVENTS; i < making->duration_count; i++)
        making->ties_to_skip += making->durations_ns[i] == making->shortest_ns;
}

static void choose_joined_gap(struct making *making)
{
    const struct timeline *timeline = &making->timeline;
    size_t runs = MOST_RUNS / (keyed_count(&timeline->tracks) + 1);

    if (runs > FINEST_RUNS_A_TRACK)
        runs = FINEST_RUNS_A_TRACK;
    if (runs < FEWEST_RUNS_A_TRACK)
        runs = FEWEST_RUNS_A_TRACK;
    making->joined_gap_ns = (timeline->shown.to_ns - timeline->shown.from_ns) / runs;
}

static void add_to_runs(struct timeline_track *track, const telem_record *record, uint64_t gap_ns)
{
    struct event_run *last = track->run_count ? &track->runs[track->run_count - 1] : NULL;

    if (!last || record->time_ns > add_saturating(last->times.to_ns, gap_ns)) {
        track->runs =
            memory_reserve(track->runs, &track->run_capacity, track->run_count + 1, sizeof(*last));
        last = &track->runs[track->run_count++];
        *last = (struct event_run){.times.from_ns = record->time_ns};
    }
    if (record_end_ns(record) > last->times.to_ns)
        last->times.to_ns = record_end_ns(record);
    last->count++;
}

static bool stands_singly(struct making *making, uint64_t duration_ns)
{
    if (duration_ns != making->shortest_ns || making->ties_to_skip == 0)
        return duration_ns >= making->shortest_ns;
    making->ties_to_skip--;
    return false;
}

static void place(void *context, const telem_record *record, bool is_open)
{
    struct making *making = context;
    struct timeline *timeline = &making->timeline;

    if (!is_event(record))
        return;

    struct timeline_track *track = track_of(timeline, record);
    spell_ring(&making->cuts, record, record->launch);
    const uint64_t *cut_ns = keyed_find(&making->cuts);

    if (cut_ns && *cut_ns > track->cut_ns)
        track->cut_ns = *cut_ns;
    if (!is_shown(timeline, record))
        return;
    if (!is_open && !stands_singly(making, known_or_zero(record->duration_ns))) {
        add_to_runs(track, record, making->joined_gap_ns);
        return;
    }
    timeline->events = memory_reserve(timeline->events, &timeline->capacity, timeline->count + 1,
                                      sizeof(*timeline->events));
    timeline->events[timeline->count++] = (struct timeline_event){*record, track, is_open};
}

struct timeline timeline_of(struct ring_reading *reading, struct times shown)
{
    struct making making = {.timeline = {.extent.from_ns = UINT64_MAX, .shown = shown}};
    struct timeline *timeline = &making.timeline;

    ring_reading_visit(reading, survey, &making);
    if (timeline->event_count == 0)
        timeline->extent = (struct times){reading->now_ns, reading->now_ns};
    if (shown.from_ns == 0)
        timeline->shown.from_ns = timeline->extent.from_ns;
    if (shown.to_ns == UINT64_MAX)
        timeline->shown.to_ns = timeline->extent.to_ns;
    choose_shortest(&making);
    choose_joined_gap(&making);
    ring_reading_visit(reading, place, &making);
    keyed_free(&making.cuts, NULL);
    free(making.durations_ns);
    return making.timeline;
}

static void free_track(void *track)
{
    free(((struct timeline_track *)track)->runs);
}

void timeline_free(struct timeline *timeline)
{
    keyed_free(&timeline->tracks, free_track);
    free(timeline->events);
}

/* The tree of spans has one node for all timers of a name, whatever their labels. */
static bool has_key(const telem_record *record, uint64_t key)
{
    if (!is_event(record) || !record->name)
        return false;
    return timeline_key(record) == key ||
           (record->label_count > 0 && timeline_key(&(telem_record){.name = record->name}) == key);
}

struct newest {
    uint64_t key;
    const telem_process *process; /* the first that has any */
    uint64_t starts_ns[NEWEST_LAUNCHES];
    size_t count;
    size_t wanted;
};

static void note_start(void *context, const telem_record *record, bool is_open)
{
    struct newest *newest = context;

    if (is_open || (newest->process && newest->process != record->process))
        return;
    if (!has_key(record, newest->key))
        return;
    newest->process = record->process;
    newest->wanted = record->launch ? NEWEST_LAUNCHES : NEWEST_SPANS;
    newest->starts_ns[newest->count++ % NEWEST_LAUNCHES] = record->time_ns;
}

struct times timeline_newest(struct ring_reading *reading, uint64_t key)
{
    struct newest newest = {.key = key};

    ring_reading_visit(reading, note_start, &newest);
    if (newest.count <= newest.wanted)
        return TIMES_ALL;
    return (struct times){newest.starts_ns[(newest.count - newest.wanted) % NEWEST_LAUNCHES],
                          UINT64_MAX};
}

struct slowest {
    uint64_t key;
    telem_record record;
};

static void note_duration(void *context, const telem_record *record, bool is_open)
{
    struct slowest *slowest = context;

    (void)is_open;
    if (known_or_zero(record->duration_ns) >= known_or_zero(slowest->record.duration_ns) &&
        has_key(record, slowest->key))
        slowest->record = *record;
}

telem_record timeline_slowest(struct ring_reading *reading, uint64_t key)
{
    struct slowest slowest = {.key = key};

    ring_reading_visit(reading, note_duration, &slowest);
    return slowest.record;
}
