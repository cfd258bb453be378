#include "trace/tracks.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "model/record.h"

enum {
    /* Linux gives out no id from here on. */
    FIRST_INVENTED_ID = 1 << 22,
    MOST_ROWS = 256,
    /* Past this all are forgotten, so that following threads that come and go stays bounded. */
    MOST_TRACKS = 16384,
};

static uint32_t invent_id(struct tracks *tracks)
{
    return FIRST_INVENTED_ID + tracks->invented_ids++;
}

static const char *or_else(const char *text, const char *fallback)
{
    return text ? text : fallback;
}

uint32_t tracks_pid(struct tracks *tracks, const telem_process *process)
{
    bool added;

    keyed_text(&tracks->pids, process->id);
    uint32_t *pid = keyed_get(&tracks->pids, sizeof *pid, &added);
    if (added) {
        keyed_number(&tracks->taken_pids, process->pid);
        keyed_get(&tracks->taken_pids, 0, &added);
        *pid = added ? process->pid : invent_id(tracks);
    }
    return *pid;
}

static uint64_t device_of(const telem_record *record)
{
    return record->launch ? record->launch->device : record_uint(record, "device");
}

static uint64_t stream_of(const telem_record *record)
{
    return record->launch ? record->launch->stream : record_uint(record, "stream");
}

static enum track_kind kind_of(const telem_record *record)
{
    if (record->type == TELEM_RECORD_DEVICE_INTERVAL)
        return TRACK_DEVICE_CLOCK;
    if (record->type == TELEM_RECORD_OP)
        return TRACK_OPS;
    if (record->type != TELEM_RECORD_LAUNCH && record->type != TELEM_RECORD_STREAM_EVENT)
        return record->detached ? TRACK_DETACHED : TRACK_SPANS;
    if (device_of(record) == TELEM_UNKNOWN && stream_of(record) == TELEM_UNKNOWN)
        return TRACK_LAUNCHES;
    if (record->launch || record_uint(record, "bytes") != TELEM_UNKNOWN)
        return TRACK_STREAM;
    return TRACK_STREAM_LABELS;
}

static void add_row(struct track *track, uint32_t tid)
{
    track->rows = memory_resize(track->rows, track->row_count + 1, sizeof *track->rows);
    track->rows[track->row_count++] = (struct track_row){.tid = tid};
}

static void name_stream(struct text *name, uint64_t device, uint64_t stream)
{
    if (device != TELEM_UNKNOWN)
        text_format(name, "device %" PRIu64, device);
    if (stream != TELEM_UNKNOWN)
        text_format(name, "%sstream %" PRIu64, name->length ? " " : "", stream);
}

static struct device_clock *find_clock(struct tracks *tracks, const telem_record *interval)
{
    const char *device = record_text(interval, "device");
    const char *name = record_text(interval, "clock");
    bool added;

    keyed_text(&tracks->clocks, interval->process->id);
    keyed_text(&tracks->clocks, device);
    keyed_text(&tracks->clocks, name);
    struct device_clock *clock = keyed_get(&tracks->clocks, sizeof *clock, &added);
    if (added) {
        clock->pid = invent_id(tracks);
        text_format(&clock->name, "%s: %s on its own clock%s%s",
                    or_else(interval->process->name, "process"), or_else(device, "device"),
                    name ? " " : "", or_else(name, ""));
    }
    return clock;
}

static void start_track(struct tracks *tracks, struct track *track, const telem_record *record)
{
    track->kind = kind_of(record);
    track->pid = tracks_pid(tracks, record->process);
    if (track->kind == TRACK_STREAM || track->kind == TRACK_STREAM_LABELS)
        name_stream(&track->name, device_of(record), stream_of(record));
    if (track->kind == TRACK_STREAM_LABELS)
        text_add(&track->name, ": labels");
    if (track->kind == TRACK_DEVICE_CLOCK) {
        track->clock = find_clock(tracks, record);
        track->pid = track->clock->pid;
        text_format(&track->name, "stream %s", or_else(record_text(record, "stream"), "unknown"));
    }
    add_row(track, track->kind == TRACK_SPANS ? record->tid : invent_id(tracks));
}

static void name_after_thread(struct track *track, const char *thread_name)
{
    static const char *const suffixes[] = {
        [TRACK_SPANS] = "",
        [TRACK_DETACHED] = ": detached spans",
        [TRACK_OPS] = ": ops",
        [TRACK_LAUNCHES] = ": launches",
    };
    struct text name = {0};

    if (track->name.length && !thread_name)
        return;
    text_add(&name, or_else(thread_name, "thread"));
    if (track->kind < TRACK_STREAM)
        text_add(&name, suffixes[track->kind]);
    if (track->name.length && strcmp(track->name.data, name.data) == 0) {
        text_free(&name);
        return;
    }
    text_free(&track->name);
    track->name = name;
    for (size_t i = 0; i < track->row_count; i++)
        track->rows[i].named = false;
}

static struct track *look_up(struct tracks *tracks, enum track_kind kind,
                             const telem_record *record)
{
    struct keyed *table = &tracks->by_key;
    bool added;

    keyed_text(table, record->process->id);
    keyed_number(table, kind);
    if (kind == TRACK_STREAM || kind == TRACK_STREAM_LABELS) {
        keyed_number(table, device_of(record));
        keyed_number(table, stream_of(record));
    } else if (kind == TRACK_DEVICE_CLOCK) {
        keyed_text(table, record_text(record, "device"));
        keyed_text(table, record_text(record, "clock"));
        keyed_text(table, record_text(record, "stream"));
    } else {
        keyed_number(table, record->tid);
    }

    struct track *track = keyed_get(table, sizeof *track, &added);
    if (added)
        start_track(tracks, track, record);
    if (!track->used) {
        track->used = true;
        track->next_used = tracks->used;
        tracks->used = track;
    }
    return track;
}

struct track *tracks_find(struct tracks *tracks, const telem_record *record)
{
    enum track_kind kind = kind_of(record);

    if (kind >= TRACK_STREAM)
        return look_up(tracks, kind, record);
    if (tracks->last[kind].process != record->process || tracks->last[kind].tid != record->tid) {
        tracks->last[kind].process = record->process;
        tracks->last[kind].tid = record->tid;
        tracks->last[kind].track = look_up(tracks, kind, record);
        name_after_thread(tracks->last[kind].track, record->thread_name);
    }
    return tracks->last[kind].track;
}

struct track_row *tracks_place(struct tracks *tracks, struct track *track, struct extent event)
{
    for (size_t i = 0; i < MOST_ROWS; i++) {
        if (i == track->row_count)
            add_row(track, invent_id(tracks));
        if (row_take(&track->rows[i].row, event,
                     track->kind == TRACK_SPANS || track->kind == TRACK_STREAM_LABELS))
            return &track->rows[i];
    }
    return NULL;
}

static void release_track(void *value)
{
    struct track *track = value;

    for (size_t i = 0; i < track->row_count; i++)
        row_free(&track->rows[i].row);
    free(track->rows);
    text_free(&track->name);
}

void tracks_end_batch(struct tracks *tracks)
{
    for (struct track *track = tracks->used; track; track = track->next_used) {
        for (size_t i = 0; i < track->row_count; i++)
            row_settle(&track->rows[i].row);
        track->used = false;
    }
    tracks->used = NULL;
    memset(tracks->last, 0, sizeof tracks->last);
    if (keyed_count(&tracks->by_key) > MOST_TRACKS)
        keyed_free(&tracks->by_key, release_track);
}

static void release_clock(void *value)
{
    text_free(&((struct device_clock *)value)->name);
}

void tracks_free(struct tracks *tracks)
{
    keyed_free(&tracks->by_key, release_track);
    keyed_free(&tracks->clocks, release_clock);
    keyed_free(&tracks->pids, NULL);
    keyed_free(&tracks->taken_pids, NULL);
}
