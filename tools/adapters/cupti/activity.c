#include "cupti/activity.h"

#include <stdatomic.h>

#include "common/adapter.h"
#include "cupti/kernels.h"
#include "cupti/memory.h"
#include "cupti/pending.h"
#include "cupti/timebase.h"

/* The plain kind of kernel record would make kernels run one at a time. */
static const CUpti_ActivityKind kinds[] = {
    CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
    CUPTI_ACTIVITY_KIND_MEMCPY2,           CUPTI_ACTIVITY_KIND_MEMSET,
    CUPTI_ACTIVITY_KIND_MEMORY2,           CUPTI_ACTIVITY_KIND_JIT,
};

static _Atomic bool expects_unfinished;

CUptiResult activity_enable(void)
{
    CUptiResult result = cupti.ActivityEnable(kinds[0]);

    if (result != CUPTI_SUCCESS)
        return result;
    expects_unfinished = false;
    for (size_t index = 1; index < sizeof(kinds) / sizeof(*kinds); index++)
        if (cupti.ActivityEnable(kinds[index]) != CUPTI_SUCCESS)
            adapter_count_errors("activity_refused", 1);
    return CUPTI_SUCCESS;
}

void activity_disable(void)
{
    for (size_t index = 0; index < sizeof(kinds) / sizeof(*kinds); index++)
        cupti.ActivityDisable(kinds[index]);
}

void activity_expect_unfinished(void)
{
    expects_unfinished = true;
}

/* What the records of kernels, copies and memsets have in common. */
struct head {
    uint64_t start;
    uint64_t end;
    uint32_t device;
    uint32_t stream;
    uint32_t correlation_id;
};

#define HEAD(record)                                                                               \
    ((struct head){(record)->start, (record)->end, (record)->deviceId, (record)->streamId,         \
                   (record)->correlationId})

static struct adapter_device *device_of(uint32_t number, const struct submission *submission)
{
    if (submission && submission->device->number == number)
        return submission->device;
    return adapter_device(number);
}

/* The work ceases to be pending. The lock keeps that from showing before its record does. */
static struct work settle(struct head head, struct submission *submission, bool is_kernel,
                          uint64_t bytes, uint64_t now_ns)
{
    struct work work = {.origin = submission ? submission->origin : origin_unknown,
                        .device = device_of(head.device, submission),
                        .stream = head.stream};
    bool is_timed = timebase_place(&work, head.start, head.end, now_ns);
    bool is_awaited = submission && submission->is_awaited;

    if (!is_timed && (is_awaited || !expects_unfinished))
        adapter_count_errors("untimed_work", 1);
    if (submission)
        pending_note_record(submission, is_kernel, bytes, now_ns);
    return work;
}

static void record_kernel(const CUpti_ActivityKernel9 *record, uint64_t now_ns)
{
    const uint64_t values[] = {
        record->gridX,
        record->gridY,
        record->gridZ,
        record->blockX,
        record->blockY,
        record->blockZ,
        (uint64_t)record->staticSharedMemory + (uint64_t)record->dynamicSharedMemory,
        record->registersPerThread,
    };
    struct submission *submission = pending_find(record->correlationId, true);
    telem_kernel kernel =
        kernels_find(record->name, submission ? submission->kernel : (telem_kernel){0});
    struct work work = settle(HEAD(record), submission, true, 0, now_ns);

    if (!kernel.id)
        adapter_count_errors("lost_launches", 1);
    work_record_launch(&work, kernel, values, sizeof(values) / sizeof(*values));
}

static void record_transfer(struct head head, enum transfer transfer, uint64_t bytes,
                            uint64_t now_ns)
{
    struct work work = settle(head, pending_find(head.correlation_id, false), false, bytes, now_ns);

    work_record_transfer(&work, transfer, bytes);
    work_count_bytes(transfer, bytes, work.origin.path);
}

static enum transfer direction_of(const CUpti_ActivityMemcpy5 *record)
{
    switch (record->copyKind) {
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOA:
        return TRANSFER_UPLOAD;
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOH:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOH:
        return TRANSFER_DOWNLOAD;
    default:
        return TRANSFER_COPY;
    }
}

/* No call tells of a __managed__ variable, or that a pool is one of managed memory. */
static void note_if_managed(const CUpti_ActivityMemory3 *record)
{
    bool is_variable = record->memoryKind == CUPTI_ACTIVITY_MEMORY_KIND_MANAGED_STATIC;
    bool is_pooled =
        record->memoryKind == CUPTI_ACTIVITY_MEMORY_KIND_MANAGED &&
        record->memoryPoolConfig.memoryPoolType != CUPTI_ACTIVITY_MEMORY_POOL_TYPE_INVALID;

    if (!is_variable && !is_pooled)
        return;
    memory_freed(record->address);
    if (record->memoryOperationType == CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION)
        memory_managed(record->address, record->bytes);
}

/* Allocations from pools come this way too. */
static void record_memory(const CUpti_ActivityMemory3 *record)
{
    uint64_t time_ns = record->timestamp ? timebase_on_host(record->timestamp) : TELEM_UNKNOWN;

    if (record->memoryKind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE ||
        record->memoryKind == CUPTI_ACTIVITY_MEMORY_KIND_PINNED)
        return;
    note_if_managed(record);
    if (record->memoryOperationType == CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION)
        adapter_memory_alloc(record->deviceId, record->address, record->bytes, time_ns);
    else if (record->memoryOperationType == CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE)
        adapter_memory_free(record->deviceId, record->address, time_ns);
}

static void record_jit(const CUpti_ActivityJit *record)
{
    if (record->jitOperationType == CUPTI_ACTIVITY_JIT_OPERATION_COMPILE && record->start &&
        record->start <= record->end)
        telem_timer_record_in(adapter_metrics.compile,
                              timebase_on_host(record->end) - timebase_on_host(record->start),
                              TELEM_PATH_LOST);
}

static void decode_record(const void *record, uint64_t now_ns)
{
    const CUpti_ActivityMemcpy5 *copy = record;
    const CUpti_ActivityMemcpyPtoP4 *peer_copy = record;
    const CUpti_ActivityMemset4 *fill = record;

    switch (((const CUpti_Activity *)record)->kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        record_kernel(record, now_ns);
        break;
    case CUPTI_ACTIVITY_KIND_MEMCPY:
        record_transfer(HEAD(copy), direction_of(copy), copy->bytes, now_ns);
        break;
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
        record_transfer(HEAD(peer_copy), TRANSFER_COPY, peer_copy->bytes, now_ns);
        break;
    case CUPTI_ACTIVITY_KIND_MEMSET:
        record_transfer(HEAD(fill), TRANSFER_FILL, fill->bytes, now_ns);
        break;
    case CUPTI_ACTIVITY_KIND_MEMORY2:
        record_memory(record);
        break;
    case CUPTI_ACTIVITY_KIND_JIT:
        record_jit(record);
        break;
    default:
        break;
    }
}

void activity_decode(uint8_t *buffer, size_t valid_size)
{
    CUpti_Activity *record = NULL;
    uint64_t now_ns = telem_now_ns();
    CUptiResult result;

    if (valid_size == 0)
        return;
    pending_lock();
    pending_take_submissions();
    while ((result = cupti.ActivityGetNextRecord(buffer, valid_size, &record)) == CUPTI_SUCCESS)
        decode_record(record, now_ns);
    if (result != CUPTI_ERROR_MAX_LIMIT_REACHED)
        adapter_count_errors("unreadable_buffer", 1);
    pending_publish();
    pending_unlock();
}
