/*
 * /api/timeline. Its times count from the reading's, since a double holds only 104 days of uptime
 * exactly. The query may have one of:
 *
 *     reading, start, end   a part of an earlier reading
 *     from, to              a stretch, in Unix milliseconds
 *     slowest               the longest event with this key
 *     whole                 all that the rings hold
 *     leader                the last few events with this key
 */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/memory.h"
#include "model/record.h"
#include "text/names.h"
#include "web/api.h"
#include "web/timeline.h"

/* The page asks again after so many times the processor time that an answer took. */
enum { REST_FACTOR = 125 };

struct name {
    size_t index;
    const char *whole;
};

struct answer {
    struct text *out;
    struct ring_reading *reading;
    struct keyed names;   /* a struct name for each of the events that were added */
    telem_record slowest; /* if it was asked for, and has a name */
};

static const char *type_of(const struct timeline_event *event)
{
    switch (event->record.type) {
    case TELEM_RECORD_LAUNCH:
        return "launch";
    case TELEM_RECORD_MARK:
        return "mark";
    case TELEM_RECORD_STREAM_EVENT:
        return "stream";
    default:
        return event->is_open ? "open" : "span";
    }
}

static void add_time(const struct answer *answer, const char *key, uint64_t time_ns)
{
    json_key(answer->out, key);
    text_format(answer->out, "%" PRId64, (int64_t)(time_ns - answer->reading->now_ns));
}

static void add_times(const struct answer *answer, const char *key, struct times times)
{
    json_begin_list(answer->out, key);
    add_time(answer, NULL, times.from_ns);
    add_time(answer, NULL, times.to_ns);
    json_end_list(answer->out);
}

static size_t index_of_name(struct answer *answer, const char *whole)
{
    bool added;

    keyed_text(&answer->names, whole);

    struct name *name = keyed_get(&answer->names, sizeof(*name), &added);
    if (added)
        *name = (struct name){keyed_count(&answer->names) - 1, whole};
    return name->index;
}

static bool is_the_slowest(const struct answer *answer, const telem_record *record)
{
    const telem_record *slowest = &answer->slowest;

    return slowest->name && record->name == slowest->name && record->time_ns == slowest->time_ns &&
           record->duration_ns == slowest->duration_ns;
}

static void add_event(struct answer *answer, const struct timeline_event *event)
{
    const telem_record *record = &event->record;
    const telem_launch_record *launch = record->launch;
    struct text *out = answer->out;

    json_begin(out, NULL);
    json_text(out, "type", type_of(event));
    add_time(answer, "start_ns", record->time_ns);
    json_known(out, "duration_ns", record->duration_ns);
    json_text(out, "name", record->name);
    if (record->name)
        json_uint(out, "short", index_of_name(answer, record->name));
    api_key(out, "key", timeline_key(record));
    json_uint(out, "track", event->track->index);
    json_text(out, "process", record->process->id);
    json_uint(out, "tid", record->tid);
    json_text(out, "thread", record->thread_name);
    if (launch || record->label_count > 0)
        json_labels(out, "labels", record->labels, record->label_count);
    if (launch) {
        json_text(out, "precision", launch->precision);
        json_values(out, "shape", launch->shape, launch->shape_count);
        json_values(out, "tuning", launch->tuning, launch->tuning_count);
    }
    if (event->track->has_launches) {
        json_known(out, "device", event->track->device);
        json_known(out, "stream", event->track->stream);
    }
    if (record->type == TELEM_RECORD_STREAM_EVENT)
        json_known(out, "bytes", record_uint(record, "bytes"));
    if (is_the_slowest(answer, record))
        json_flag(out, "slowest", true);
    json_end(out);
}

static void add_track(const struct answer *answer, const struct timeline_track *track)
{
    const telem_process *process = track->process;
    struct text *out = answer->out;

    json_begin(out, NULL);
    json_text(out, "process", process->id);
    json_flag(out, "launches", track->has_launches);
    json_uint(out, "tid", track->tid);
    json_text(out, "thread", track->thread_name);
    json_known(out, "device", track->device);
    json_known(out, "stream", track->stream);
    if (track->cut_ns)
        add_time(answer, "cut_ns", track->cut_ns);
    /* It ran on, and another host's copy may be newer. */
    if (process->saved && process->state == TELEM_STATE_RUNNING)
        add_time(answer, "saved_ns", process->now_ns);
    json_begin_list(out, "runs");
    for (size_t i = 0; i < track->run_count; i++) {
        json_begin_list(out, NULL);
        add_time(answer, NULL, track->runs[i].times.from_ns);
        add_time(answer, NULL, track->runs[i].times.to_ns);
        json_uint(out, NULL, track->runs[i].count);
        json_end_list(out);
    }
    json_end_list(out);
    json_end(out);
}

/* For boxes of three sizes, a list of the events' names shortened as a set. */
static void add_short_names(struct answer *answer)
{
    static const size_t widths[] = {24, 40, 64};
    size_t count = keyed_count(&answer->names);
    const char **whole = memory_zeroed(count + 1, sizeof(*whole));
    struct text *shortened = memory_zeroed(count + 1, sizeof(*shortened));

    for (const struct name *name = NULL; (name = keyed_next(&answer->names, name));)
        whole[name->index] = name->whole;
    json_begin_list(answer->out, "short_names");
    for (size_t size = 0; size < sizeof(widths) / sizeof(widths[0]); size++) {
        names_shorten(shortened, whole, count, widths[size]);
        json_begin_list(answer->out, NULL);
        for (size_t i = 0; i < count; i++)
            api_take_text(answer->out, NULL, &shortened[i]);
        json_end_list(answer->out);
    }
    json_end_list(answer->out);
    keyed_free(&answer->names, NULL);
    free(shortened);
    free(whole);
}

static void add_timeline(struct answer *answer, const struct timeline *timeline)
{
    struct text *out = answer->out;

    json_begin_list(out, "events");
    for (size_t i = 0; i < timeline->count; i++)
        add_event(answer, &timeline->events[i]);
    json_end_list(out);
    add_short_names(answer);
    json_uint(out, "now_ns", answer->reading->now_ns);
    json_begin(out, "page");
    json_uint(out, "reading", answer->reading->id);
    json_uint(out, "moment", answer->reading->now_unix_ns / NS_PER_MS);
    json_flag(out, "shallow", answer->reading->is_shallow);
    json_uint(out, "count", timeline->event_count);
    add_times(answer, "extent", timeline->extent);
    add_times(answer, "shown", timeline->shown);
    json_begin_list(out, "tracks");
    for (const void *track = NULL; (track = keyed_next(&timeline->tracks, track));)
        add_track(answer, track);
    json_end_list(out);
    json_end(out);
}

/* Never 0 or UINT64_MAX, which would mean the reading's ends. */
static uint64_t time_after(const struct ring_reading *reading, double offset_ns)
{
    double time_ns = (double)reading->now_ns + offset_ns;

    if (!(time_ns > 1))
        return 1;
    return time_ns < 0x1p63 ? reading->now_ns + (uint64_t)(int64_t)offset_ns : INT64_MAX;
}

static uint64_t time_of_offset(const struct request *request, const struct ring_reading *reading,
                               const char *key)
{
    const char *value = request_value(request, key);

    return time_after(reading, value ? strtod(value, NULL) : 0);
}

static uint64_t time_of_moment(const struct request *request, const struct ring_reading *reading,
                               const char *key)
{
    double unix_ns = (double)request_number(request, key, 10) * NS_PER_MS;

    return time_after(reading, unix_ns - (double)reading->now_unix_ns);
}

static struct times in_order(uint64_t from_ns, uint64_t to_ns)
{
    return (struct times){from_ns, to_ns > from_ns ? to_ns : from_ns};
}

static struct times around(const telem_record *record)
{
    uint64_t margin_ns = known_or_zero(record->duration_ns) / 4 + 1;

    return (struct times){record->time_ns > margin_ns ? record->time_ns - margin_ns : 1,
                          record_end_ns(record) + margin_ns};
}

static struct times times_asked(const struct request *request, struct answer *answer)
{
    struct ring_reading *reading = answer->reading;

    if (request_value(request, "start"))
        return in_order(time_of_offset(request, reading, "start"),
                        time_of_offset(request, reading, "end"));
    if (request_value(request, "from"))
        return in_order(time_of_moment(request, reading, "from"),
                        time_of_moment(request, reading, "to"));
    if (request_value(request, "slowest")) {
        answer->slowest = timeline_slowest(reading, request_number(request, "slowest", 16));
        return answer->slowest.name ? around(&answer->slowest) : TIMES_ALL;
    }
    if (request_value(request, "leader"))
        return timeline_newest(reading, request_number(request, "leader", 16));
    return TIMES_ALL;
}

static struct ring_reading *reading_asked(struct request *request)
{
    struct ring_scope scope = request_scope(request);
    bool whole = request_value(request, "whole") || request_value(request, "from") ||
                 request_value(request, "slowest");

    if (request_value(request, "reading"))
        return request_reading(request);
    return ring_readings_take(&request->site->readings, request->site->rings, &scope, whole,
                              &request->error);
}

int api_timeline(struct request *request)
{
    uint64_t used_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    struct answer answer = {.out = request->body, .reading = reading_asked(request)};

    if (!answer.reading)
        return request->error.code;

    struct timeline timeline = timeline_of(answer.reading, times_asked(request, &answer));
    json_begin(answer.out, NULL);
    add_timeline(&answer, &timeline);
    timeline_free(&timeline);
    json_uint(answer.out, "rest_ns",
              REST_FACTOR * (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - used_ns));
    json_end_line(answer.out);
    return 0;
}
