/* The records of ops, tensors, memory and device time. */
#include <telemetry/records.h>

#include "accounts.h"
#include "cells.h"
#include "lane.h"
#include "registry.h"
#include "start.h"
#include "writer.h"

/* The process, or NULL if nothing is exported or the program's struct is unusable. */
static inline struct process *process_for(bool is_initialised)
{
    struct process *process = process_running();

    if (!process || is_initialised)
        return process;
    process_error(process, SHM_ERROR_BAD_ARGUMENT);
    return NULL;
}

static inline bool begin(struct writer *writer, bool is_initialised)
{
    struct process *process = process_for(is_initialised);

    return process && writer_begin(writer, process, thread_with_lane(process));
}

static void write_category(struct writer *writer, telem_category category)
{
    writer_scalar(writer, SHM_KEY_CATEGORY, SHM_FIELD_NAME,
                  writer_intern(writer, accounts_category_name(category)));
}

/* Adds the op to its totals, and mends `*duration_ns`. NULL if it cannot be registered. */
static const struct shm_metric *count_op(struct process *process, const telem_op *op,
                                         uint64_t *duration_ns)
{
    bool has_shape = op->rank <= TELEM_MAX_KEYS && (op->shape || !op->rank);
    uint32_t id = registry_op(process, op->name, op->dtype, has_shape ? op->rank : 0);
    struct thread *thread = id ? thread_with_lane(process) : NULL;
    struct timer_cell *cell = cells_prepare_run(process, thread, id, duration_ns);

    if (thread && cell)
        cells_count_run(thread, cell, *duration_ns, thread_path(thread),
                        breakdown_by_shape(thread, &cell->by_shape, op->shape, has_shape));
    return registry_descriptor(process, id);
}

void telem_op_record(const telem_op *op)
{
    struct process *process = process_for(IS_INITIALISED(op));
    struct writer writer;

    if (!process)
        return;

    uint64_t duration_ns = op->duration_ns;
    const struct shm_metric *totals = count_op(process, op, &duration_ns);

    /* The limit of metrics leaves the record alone. For another cause its name would fail again. */
    if ((!totals && process_last_error != SHM_ERROR_TOO_MANY_METRICS) ||
        !writer_begin(&writer, process, thread_with_lane(process)))
        return;
    writer.head.time_ns = op->time_ns;
    writer.head.duration_ns = duration_ns;
    writer_texts(&writer, SHM_KEY_INPUTS, op->inputs, op->input_count);
    writer_text(&writer, SHM_KEY_OUTPUT, op->output);
    writer_uints(&writer, SHM_KEY_SHAPE, op->shape, op->rank);
    if (!totals)
        writer_name(&writer, SHM_KEY_DTYPE, op->dtype);
    else if (totals->precision)
        writer_scalar(&writer, SHM_KEY_DTYPE, SHM_FIELD_NAME, totals->precision);
    writer_name(&writer, SHM_KEY_DEVICE, op->device);
    writer_size(&writer, SHM_KEY_INPUT_DENSE_BYTES, op->input_dense_bytes);
    writer_size(&writer, SHM_KEY_OUTPUT_DENSE_BYTES, op->output_dense_bytes);
    (void)writer_commit(&writer, SHM_RECORD_OP, 0,
                        totals ? totals->name : writer_intern(&writer, op->name));
}

void telem_tensor_record(const telem_tensor *tensor)
{
    struct writer writer;

    if (!begin(&writer, IS_INITIALISED(tensor)))
        return;
    writer_text(&writer, SHM_KEY_TENSOR_ID, tensor->tensor_id);
    writer_text(&writer, SHM_KEY_LABEL, tensor->label);
    writer_uints(&writer, SHM_KEY_SHAPE, tensor->shape, tensor->rank);
    writer_name(&writer, SHM_KEY_DTYPE, tensor->dtype);
    writer_name(&writer, SHM_KEY_DEVICE, tensor->device);
    writer_scalar(&writer, SHM_KEY_REQUIRES_GRAD, SHM_FIELD_BOOL, tensor->requires_grad);
    writer_size(&writer, SHM_KEY_DENSE_BYTES, tensor->dense_bytes);
    write_category(&writer, tensor->category);
    (void)writer_commit(&writer, SHM_RECORD_TENSOR, 0, 0);
}

void telem_device_interval_record(const telem_device_interval *interval)
{
    struct writer writer;

    if (!begin(&writer, IS_INITIALISED(interval)))
        return;
    writer_name(&writer, SHM_KEY_DEVICE, interval->device);
    writer_name(&writer, SHM_KEY_STREAM, interval->stream);
    writer_name(&writer, SHM_KEY_CLOCK, interval->clock);
    writer_name(&writer, SHM_KEY_BACKEND, interval->backend);
    writer_size(&writer, SHM_KEY_DEVICE_START_NS, interval->start_ns);
    writer_size(&writer, SHM_KEY_DEVICE_DURATION_NS, interval->duration_ns);
    (void)writer_commit(&writer, SHM_RECORD_DEVICE_INTERVAL, 0, 0);
}

void telem_device_memory_record(const telem_device_memory *memory)
{
    struct writer writer;

    if (!begin(&writer, IS_INITIALISED(memory)))
        return;
    writer.head.time_ns = memory->time_ns;
    writer_name(&writer, SHM_KEY_DEVICE, memory->device);
    writer_size(&writer, SHM_KEY_USED_BYTES, memory->used_bytes);
    writer_size(&writer, SHM_KEY_FREE_BYTES, memory->free_bytes);
    writer_size(&writer, SHM_KEY_RESERVED_BYTES, memory->reserved_bytes);
    writer_size(&writer, SHM_KEY_CAPACITY_BYTES, memory->capacity_bytes);
    (void)writer_commit(&writer, SHM_RECORD_DEVICE_MEMORY, 0, 0);
}

void telem_stream_event_record(const telem_stream_event *event)
{
    struct writer writer;

    if (!begin(&writer, IS_INITIALISED(event)))
        return;
    writer.head.time_ns = event->start_ns;
    writer.head.duration_ns = event->duration_ns;
    if (event->span != TELEM_UNKNOWN)
        writer.head.parent = event->span;
    if (event->tid)
        writer.head.origin =
            shm_origin((uint32_t)event->tid, shm_origin_session(writer.head.origin));
    if (!event->name)
        writer_refuse(&writer, SHM_ERROR_BAD_ARGUMENT);
    writer_text(&writer, SHM_KEY_LABEL, event->name);
    writer_size(&writer, SHM_KEY_DEVICE, event->device);
    writer_size(&writer, SHM_KEY_STREAM, event->stream);
    writer_size(&writer, SHM_KEY_BYTES, event->bytes);
    (void)writer_commit(&writer, SHM_RECORD_STREAM_EVENT, 0, 0);
}

static void record_memory(const telem_memory *memory, enum shm_record_type type)
{
    struct process *process = process_for(IS_INITIALISED(memory));
    bool is_alloc = type == SHM_RECORD_ALLOC;
    struct writer writer;

    if (!process)
        return;
    if (!memory->storage_id || !memory->device || !accounts_category_name(memory->category) ||
        (is_alloc && memory->bytes == TELEM_UNKNOWN)) {
        process_error(process, SHM_ERROR_BAD_ARGUMENT);
        return;
    }

    struct memory_change change =
        is_alloc ? accounts_alloc(process, memory) : accounts_free(process, memory);

    if (!writer_begin(&writer, process, thread_with_lane(process)))
        return;
    writer.head.time_ns = memory->time_ns;
    writer_text(&writer, SHM_KEY_STORAGE_ID, memory->storage_id);
    writer_text(&writer, SHM_KEY_TENSOR_ID, memory->tensor_id);
    writer_name(&writer, SHM_KEY_DEVICE, memory->device);
    writer_size(&writer, SHM_KEY_BYTES, change.bytes);
    writer_name(&writer, SHM_KEY_DTYPE, memory->dtype);
    write_category(&writer, change.category);
    writer_name(&writer, SHM_KEY_OP_NAME, memory->op_name);
    writer_uints(&writer, SHM_KEY_SHAPE, memory->shape, memory->rank);
    writer_scalar(&writer, SHM_KEY_COUNTED, SHM_FIELD_BOOL, change.counted);
    writer_size(&writer, SHM_KEY_LIVE_BYTES, change.live_bytes);
    writer_size(&writer, SHM_KEY_DEVICE_LIVE_BYTES, change.device_live_bytes);
    (void)writer_commit(&writer, type, 0, 0);
}

void telem_memory_alloc(const telem_memory *memory)
{
    record_memory(memory, SHM_RECORD_ALLOC);
}

void telem_memory_free(const telem_memory *memory)
{
    record_memory(memory, SHM_RECORD_FREE);
}
