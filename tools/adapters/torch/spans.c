/*
 * The adapter's spans, and the step that they divide. Each thread charges its time to the part of
 * its innermost span. The thread that ends a step adds what it has charged since the step began to
 * the counter torch.step_ns, so work outside any finished step is in no part.
 */
#include <stdatomic.h>
#include <string.h>

#include "common/adapter.h"
#include "common/process.h"
#include "torch/calls.h"

enum { SLOT_COUNT = 64, NO_SLOT = -1 };

struct slot {
    telem_span span;
    enum step_part part;
    enum step_part outer_part;
};

struct torch_thread {
    uint64_t used; /* a bit for each slot */
    struct slot slots[SLOT_COUNT];
    enum step_part part;
    uint64_t charged_until_ns;
    uint64_t step_start_ns; /* of the step that `spent_ns` is of */
    uint64_t spent_ns[PART_COUNT];
    bool has_borrowed;
    telem_entry entry;
};

static _Thread_local struct torch_thread this_thread;

/* Under process_lock(). */
static telem_span step;
static telem_counter part_counters[PART_COUNT];

/* Relaxed: each is a lone number. */
static _Atomic uint64_t step_start_ns;
static _Atomic uint64_t borrowers_communication_ns;

static void charge(struct torch_thread *thread, uint64_t now_ns)
{
    uint64_t start_ns = atomic_load_explicit(&step_start_ns, memory_order_relaxed);

    if (thread->step_start_ns != start_ns) {
        thread->step_start_ns = start_ns;
        memset(thread->spent_ns, 0, sizeof(thread->spent_ns));
    }
    if (thread->charged_until_ns < start_ns)
        thread->charged_until_ns = start_ns;
    if (now_ns <= thread->charged_until_ns)
        return;

    uint64_t elapsed_ns = now_ns - thread->charged_until_ns;

    thread->spent_ns[thread->part] += elapsed_ns;
    thread->charged_until_ns = now_ns;
    if (thread->has_borrowed && thread->part == PART_COMMUNICATION)
        atomic_fetch_add_explicit(&borrowers_communication_ns, elapsed_ns, memory_order_relaxed);
}

static telem_span begin_span(telem_timer timer, enum step_part part)
{
    if (part == PART_DATA || part == PART_COMMUNICATION)
        return telem_wait_begin(timer);

    telem_span span = telem_span_begin(timer);

    telem_span_locate(&span);
    return span;
}

int torch_span_begin(uint32_t timer, enum step_part part)
{
    struct torch_thread *thread = &this_thread;

    if (!timer)
        return NO_SLOT;
    if (thread->used == UINT64_MAX) {
        adapter_count_errors("too_many_labels", 1);
        return NO_SLOT;
    }

    int index = __builtin_ctzll(~thread->used);
    struct slot *slot = &thread->slots[index];

    thread->used |= UINT64_C(1) << index;
    *slot = (struct slot){begin_span((telem_timer){timer}, part), part, thread->part};
    if (part != PART_OUTER) {
        charge(thread, slot->span.start_ns);
        thread->part = part;
    }
    return index;
}

static telem_span *release_slot(int index)
{
    struct torch_thread *thread = &this_thread;
    struct slot *slot = &thread->slots[index];

    thread->used &= ~(UINT64_C(1) << index);
    if (slot->part != PART_OUTER) {
        charge(thread, telem_now_ns());
        thread->part = slot->outer_part;
    }
    return &slot->span;
}

void torch_span_end(int slot)
{
    if (slot != NO_SLOT)
        telem_span_end(release_slot(slot));
}

void telem_torch_cancel(int slot)
{
    if (slot != NO_SLOT)
        telem_span_cancel(release_slot(slot));
}

int telem_torch_span_size(void)
{
    return sizeof(telem_span);
}

void telem_torch_detached_begin(telem_span *span, uint32_t timer)
{
    *span = telem_span_begin_as((telem_timer){timer}, TELEM_SPAN_ASYNC);
    telem_span_locate(span);
}

void telem_torch_detached_end(telem_span *span)
{
    telem_span_end(span);
}

void telem_torch_lend(telem_context *context)
{
    *context = telem_context_current();
}

void telem_torch_borrow(const telem_context *context)
{
    struct torch_thread *thread = &this_thread;

    if (thread->has_borrowed)
        telem_context_leave(thread->entry);
    thread->entry = telem_context_enter(context ? *context : (telem_context){0, TELEM_PATH_LOST});
    thread->has_borrowed = true;
}

void telem_torch_take_back(void)
{
    struct torch_thread *thread = &this_thread;
    uint64_t moved_ns =
        atomic_exchange_explicit(&borrowers_communication_ns, 0, memory_order_relaxed);

    charge(thread, telem_now_ns());
    if (moved_ns > thread->spent_ns[PART_BACKWARD])
        moved_ns = thread->spent_ns[PART_BACKWARD];
    thread->spent_ns[PART_BACKWARD] -= moved_ns;
    thread->spent_ns[PART_COMMUNICATION] += moved_ns;
}

/* A step lies in no span: those that are open as it begins end long before it does. */
static void begin_step(uint32_t timer)
{
    telem_entry outside = telem_context_enter((telem_context){0, 0});

    step = telem_span_begin_as((telem_timer){timer}, TELEM_SPAN_DETACHED);
    telem_span_locate(&step);
    telem_context_leave(outside);
    atomic_store_explicit(&step_start_ns, step.start_ns, memory_order_relaxed);
}

static void register_part_counters(void)
{
    static const char *const names[PART_COUNT] = {
        [PART_OTHER] = "other",         [PART_DATA] = "data",
        [PART_FORWARD] = "forward",     [PART_BACKWARD] = "backward",
        [PART_OPTIMIZER] = "optimizer", [PART_COMMUNICATION] = "communication",
    };
    telem_metric_options options = TELEM_METRIC_OPTIONS_INIT;

    options.unit = "ns";
    options.help = "The time of finished steps, by what their thread was doing";
    options.label_count = 1;
    for (size_t part = 0; part < PART_COUNT; part++) {
        const telem_label label = {"part", names[part]};

        options.labels = &label;
        part_counters[part] = telem_counter_register("torch.step_ns", &options);
    }
}

void telem_torch_step_begin(uint32_t timer)
{
    if (!timer)
        return;
    process_lock();
    begin_step(timer);
    process_unlock();
}

void torch_step_end(uint32_t timer)
{
    struct torch_thread *thread = &this_thread;
    uint64_t spent_ns[PART_COUNT];

    if (!timer)
        return;
    process_lock();
    if (!part_counters[PART_OTHER].id)
        register_part_counters();
    charge(thread, telem_now_ns());
    memcpy(spent_ns, thread->spent_ns, sizeof(spent_ns));

    bool has_ended = telem_span_end(&step);

    begin_step(timer);
    for (size_t part = 0; has_ended && part < PART_COUNT; part++)
        telem_counter_add(part_counters[part], spent_ns[part]);
    process_unlock();
}

void telem_torch_step_drop(void)
{
    process_lock();
    telem_span_cancel(&step);
    process_unlock();
}
