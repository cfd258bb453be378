#include "cupti/buffers.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "common/adapter.h"

enum { SMALLEST_SIZE = 4096, LARGEST_SIZE = 256 * 1024, MAX_BUFFERS = 4096 };
enum { FILLING_NS = 100000000 };

static struct slot {
    _Atomic uint64_t number; /* 0 while it is not lent */
    uint8_t *_Atomic bytes;
} slots[MAX_BUFFERS];

static _Atomic size_t slots_used;
static _Atomic uint64_t newest;
static _Atomic bool little_was_used;
static _Atomic size_t last_size = SMALLEST_SIZE;
static _Atomic uint64_t last_lent_ns;
static _Atomic bool is_shared;
static uint8_t per_thread_before;
static void (*_Atomic decode_buffer)(uint8_t *buffer, size_t valid_size);

static _Atomic bool is_yielding;
static _Atomic CUpti_BuffersCallbackRequestFunc guest_request;
static _Atomic CUpti_BuffersCallbackCompleteFunc guest_complete;
static _Atomic long guest_buffers;

static struct slot *claim_slot(void)
{
    uint64_t number = ++newest;

    for (size_t index = 0; index < MAX_BUFFERS; index++) {
        uint64_t vacant = 0;
        size_t used = index;

        atomic_compare_exchange_strong(&slots_used, &used, index + 1);
        if (atomic_compare_exchange_strong(&slots[index].number, &vacant, number))
            return &slots[index];
    }
    return NULL;
}

/* NULL if there is no slot or no memory. */
static uint8_t *claim_buffer(void)
{
    struct slot *slot = claim_slot();

    if (!slot)
        return NULL;

    uint8_t *bytes = slot->bytes ? slot->bytes : malloc(LARGEST_SIZE);

    slot->bytes = bytes;
    if (!bytes)
        slot->number = 0;
    return bytes;
}

/*
 * One unfinished record holds back its whole buffer, and a program that always has work queued
 * frees a buffer only by filling it. So a buffer is to fill within FILLING_NS. CUPTI also clears
 * all that it is lent, which a program that waits often would pay for.
 */
static size_t next_size(void)
{
    uint64_t now_ns = telem_now_ns();
    bool was_slow = now_ns > atomic_exchange(&last_lent_ns, now_ns) + FILLING_NS;
    bool was_too_large = atomic_exchange(&little_was_used, false);
    size_t size = was_slow || was_too_large ? last_size / 2 : last_size * 2;

    if (size < SMALLEST_SIZE)
        size = SMALLEST_SIZE;
    if (size > LARGEST_SIZE)
        size = LARGEST_SIZE;
    last_size = size;
    return size;
}

/* On a launching thread. Given no buffer, CUPTI drops records and counts them. */
static void lend(uint8_t **buffer, size_t *size, size_t *max_records)
{
    if (is_yielding && guest_request) {
        guest_request(buffer, size, max_records);
        if (*buffer)
            guest_buffers++;
        return;
    }
    *buffer = claim_buffer();
    *size = *buffer ? next_size() : 0;
    *max_records = 0;
}

void buffers_count_dropped(void)
{
    size_t dropped = 0;

    if (cupti.ActivityGetNumDroppedRecords(NULL, 0, &dropped) == CUPTI_SUCCESS && dropped)
        adapter_count_errors("dropped_records", dropped);
}

static void take_back(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
                      size_t valid_size)
{
    for (struct slot *slot = slots; buffer && slot < slots + slots_used; slot++) {
        if (slot->bytes == buffer) {
            decode_buffer(buffer, valid_size);
            little_was_used = valid_size < size / 2;
            /* Last: whoever finds the buffer back must find its records in the figures. */
            slot->number = 0;
            return;
        }
    }
    if (guest_complete) {
        guest_complete(context, stream, buffer, size, valid_size);
        if (buffer)
            guest_buffers--;
    }
}

static bool set_per_thread(uint8_t per_thread)
{
    size_t size = sizeof(per_thread);

    return cupti.ActivitySetAttribute(CUPTI_ACTIVITY_ATTR_PER_THREAD_ACTIVITY_BUFFER, &size,
                                      &per_thread) == CUPTI_SUCCESS;
}

CUptiResult buffers_register(void (*decode)(uint8_t *buffer, size_t valid_size))
{
    size_t size = sizeof(per_thread_before);
    CUptiResult known = cupti.ActivityGetAttribute(CUPTI_ACTIVITY_ATTR_PER_THREAD_ACTIVITY_BUFFER,
                                                   &size, &per_thread_before);

    decode_buffer = decode;
    /* With a buffer for each thread, a free could arrive before its allocation. */
    is_shared = known == CUPTI_SUCCESS && set_per_thread(0);
    return cupti.ActivityRegisterCallbacks(lend, take_back);
}

void buffers_restore_settings(void)
{
    if (atomic_exchange(&is_shared, false))
        set_per_thread(per_thread_before);
}

uint64_t buffers_newest(void)
{
    return newest;
}

uint64_t buffers_first_open(void)
{
    return is_shared ? newest : 0;
}

bool buffers_are_out(uint64_t first, uint64_t last)
{
    for (const struct slot *slot = slots; slot < slots + slots_used; slot++) {
        uint64_t number = slot->number;

        if (number && number >= first && number <= last)
            return true;
    }
    return false;
}

void buffers_yield(bool yielding)
{
    is_yielding = yielding;
}

CUptiResult buffers_register_guest(CUpti_BuffersCallbackRequestFunc request,
                                   CUpti_BuffersCallbackCompleteFunc complete)
{
    guest_complete = complete;
    guest_request = request;
    return cupti.ActivityRegisterCallbacks(lend, take_back);
}

bool buffers_guest_has_any(void)
{
    return guest_buffers > 0;
}

void buffers_forget_guest(void)
{
    guest_request = NULL;
    guest_buffers = 0;
}
