#include "vulkan/replay.h"

#include <stdlib.h>
#include <string.h>

#include "common/adapter.h"
#include "vulkan/pipelines.h"
#include "vulkan/resources.h"

struct replay {
    struct device *device;
    struct queue *queue;
    const struct execution *execution;
    bool readable;
    bool timed;
    double tick_ns;
    uint64_t tick_mask;
    uint64_t first_tick;
    uint64_t first_ns; /* on the host's clock */
    bool discarding;   /* a condition is false */
    uint64_t untimed;
    struct work work; /* the step at hand */
};

/* NULL if it left none. */
static const struct readings *readings_of(const struct replay *replay, const struct step *step)
{
    return replay->readable && step->has_slot ? replay->execution->blocks[step->block]->readings
                                              : NULL;
}

static uint64_t ns_between(const struct replay *replay, uint64_t earlier, uint64_t later)
{
    return (uint64_t)((double)((later - earlier) & replay->tick_mask) * replay->tick_ns);
}

/* Places the execution as a whole on the host's clock, so that its steps keep their distances. */
static void find_start(struct replay *replay)
{
    const struct commands *commands = replay->execution->commands;
    const struct step *first = commands->steps;
    const struct step *last = commands->steps + commands->step_count - 1;
    struct queue *queue = replay->queue;
    struct launch_times times = {.host_enqueued_ns = replay->execution->origin.time_ns,
                                 .host_completed_ns = telem_now_ns()};

    while (first < last && !first->has_slot)
        first++;
    while (first < last && !last->has_slot)
        last--;
    if (!first->has_slot)
        return;
    replay->first_tick = readings_of(replay, first)->ticks[first->slot][0];
    /* The first distance is from nothing, and too long for a double to hold exactly. */
    if (queue->clock.known)
        queue->last_tick_ns += ns_between(replay, queue->last_tick, replay->first_tick);
    queue->last_tick = replay->first_tick;
    times.device_start_ns = queue->last_tick_ns;
    times.device_end_ns =
        queue->last_tick_ns +
        ns_between(replay, replay->first_tick, readings_of(replay, last)->ticks[last->slot][1]);
    replay->first_ns = device_clock_start(&queue->clock, &times);
}

static void start_labels(struct labels *labels, uint64_t start_ns)
{
    for (; labels->started < labels->depth && labels->started < MAX_LABEL_DEPTH; labels->started++)
        labels->open[labels->started].start_ns = start_ns;
}

/* Returns false if the step has no time. */
static bool time_step(struct replay *replay, const struct step *step)
{
    const struct readings *readings = replay->timed ? readings_of(replay, step) : NULL;
    struct work *work = &replay->work;
    const uint64_t *ticks;

    work->start_ns = work->origin.time_ns;
    work->duration_ns = TELEM_UNKNOWN;
    if (!readings)
        return false;
    ticks = readings->ticks[step->slot];
    /* An end before its start, which a clock that was reset gives, reads as over half a turn. */
    if (((ticks[1] - ticks[0]) & replay->tick_mask) > replay->tick_mask / 2)
        return false;
    work->start_ns = replay->first_ns + ns_between(replay, replay->first_tick, ticks[0]);
    work->duration_ns = ns_between(replay, ticks[0], ticks[1]);
    start_labels(&replay->queue->own_labels, work->start_ns);
    start_labels(&replay->queue->buffer_labels, work->start_ns);
    replay->queue->idle_since_ns = work->start_ns + work->duration_ns;
    return true;
}

static void record_dispatch(struct replay *replay, const struct step *step)
{
    const struct readings *readings = step->peeked ? readings_of(replay, step) : NULL;
    const uint32_t *groups = readings ? readings->words[step->slot] : step->dispatch.groups;
    const uint64_t values[] = {groups[0], groups[1], groups[2], step->dispatch.overlapping};
    size_t value_count = SLOT_WORDS + kernels_can_overlap(replay->device);

    replay->untimed += !time_step(replay, step);
    work_record_launch(&replay->work, step->dispatch.kernel, values,
                       step->dispatch.indirect && !readings ? 0 : value_count);
}

void transfer_count_bytes(enum transfer kind, uint64_t bytes, uint64_t path)
{
    if (bytes == TELEM_UNKNOWN)
        adapter_count_errors("unknown_format", 1);
    else
        work_count_bytes(kind, bytes, path);
}

static struct copy_end find_end(const struct replay *replay, struct step_end end)
{
    return (struct copy_end){buffer_side(replay->device, end.buffer), end.place};
}

static void record_transfer(struct replay *replay, const struct step *step)
{
    enum transfer kind = step->transfer.kind;
    uint64_t bytes = step->transfer.bytes;

    /* Only now: a program may record a copy before it gives the buffer to a kernel. */
    if (kind == TRANSFER_COPY)
        kind = sides_judge_copy(replay->device, find_end(replay, step->transfer.from),
                                find_end(replay, step->transfer.to),
                                bytes == TELEM_UNKNOWN ? 0 : bytes);
    transfer_count_bytes(kind, bytes, replay->work.origin.path);
    replay->untimed += !time_step(replay, step);
    work_record_transfer(&replay->work, kind, bytes);
}

static void open_label(struct replay *replay, struct labels *labels, const char *name)
{
    if (labels->depth < MAX_LABEL_DEPTH) {
        labels->open[labels->depth].name = name ? strdup(name) : NULL;
        labels->open[labels->depth].origin = replay->work.origin;
    }
    labels->depth++;
}

static void record_label(const struct replay *replay, const struct label *label)
{
    telem_stream_event event = TELEM_STREAM_EVENT_INIT;

    event.name = label->name;
    event.start_ns = label->start_ns;
    event.duration_ns = replay->queue->idle_since_ns - label->start_ns;
    event.device = replay->work.device ? replay->work.device->number : TELEM_UNKNOWN;
    event.stream = replay->work.stream;
    event.span = label->origin.span;
    event.tid = label->origin.tid;
    if (label->name && *label->name && label->start_ns <= replay->queue->idle_since_ns)
        telem_stream_event_record(&event);
}

static void close_label(const struct replay *replay, struct labels *labels)
{
    if (labels->depth == 0 || --labels->depth >= MAX_LABEL_DEPTH)
        return;
    if (labels->started > labels->depth) {
        labels->started = labels->depth;
        record_label(replay, &labels->open[labels->depth]);
    }
    free(labels->open[labels->depth].name);
}

static void replay_step(struct replay *replay, const struct step *step, struct labels *labels)
{
    const struct readings *readings;

    switch (step->kind) {
    case STEP_DISPATCH:
        if (!replay->discarding)
            record_dispatch(replay, step);
        break;
    case STEP_TRANSFER:
        record_transfer(replay, step);
        break;
    case STEP_DRAWING:
        replay->untimed += !time_step(replay, step);
        work_record_busy(&replay->work);
        break;
    case STEP_CONDITION:
        readings = readings_of(replay, step);
        replay->discarding = readings && (readings->words[step->slot][0] != 0) == step->inverted;
        break;
    case STEP_CONDITION_END:
        replay->discarding = false;
        break;
    case STEP_LABEL:
        open_label(replay, labels, step->label);
        break;
    case STEP_LABEL_END:
        close_label(replay, labels);
        break;
    case STEP_UNSEEN:
        adapter_count_errors("unseen_work", 1);
        break;
    case STEP_SIGNAL:
        break;
    }
}

void replay_execution(struct device *device, struct queue *queue, const struct execution *execution,
                      enum outcome outcome)
{
    const struct commands *commands = execution->commands;
    struct replay replay = {
        .device = device,
        .queue = queue,
        .execution = execution,
        .tick_ns = device->tick_ns,
        .work = {.origin = execution->origin, .device = device->shown, .stream = queue->stream}};
    uint32_t bits;

    if (!commands) {
        replay_step(&replay, &execution->label, &queue->own_labels);
        return;
    }
    bits = device->families[commands->family].timestamp_bits;
    /* A buffer that runs on two queues at once mixes their readings. */
    replay.readable = outcome == OUTCOME_DONE && execution->block_count > 0 && commands->queue;
    replay.timed = replay.readable && bits > 0;
    for (uint32_t i = 0; replay.timed && i < execution->block_count; i++)
        replay.timed = block_fetch_ticks(device, execution->blocks[i]);
    if (replay.timed) {
        replay.tick_mask = UINT64_MAX >> (64 - bits);
        find_start(&replay);
    }
    for (uint32_t i = 0; i < commands->step_count; i++)
        replay_step(&replay, &commands->steps[i], &queue->buffer_labels);
    if (replay.untimed && outcome != OUTCOME_ABANDONED)
        adapter_count_errors("untimed_work", replay.untimed);
}

void labels_free(struct labels *labels)
{
    for (uint32_t i = 0; i < labels->depth && i < MAX_LABEL_DEPTH; i++)
        free(labels->open[i].name);
}
