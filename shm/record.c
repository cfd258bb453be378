#include "shm/record.h"

static const char *const key_names[SHM_FIRST_STRING_KEY] = {
    [SHM_KEY_LABEL] = "label",
    [SHM_KEY_INPUTS] = "inputs",
    [SHM_KEY_OUTPUT] = "output",
    [SHM_KEY_SHAPE] = "shape",
    [SHM_KEY_DTYPE] = "dtype",
    [SHM_KEY_DEVICE] = "device",
    [SHM_KEY_INPUT_DENSE_BYTES] = "input_dense_bytes",
    [SHM_KEY_OUTPUT_DENSE_BYTES] = "output_dense_bytes",
    [SHM_KEY_TENSOR_ID] = "tensor_id",
    [SHM_KEY_REQUIRES_GRAD] = "requires_grad",
    [SHM_KEY_CATEGORY] = "category",
    [SHM_KEY_DENSE_BYTES] = "dense_bytes",
    [SHM_KEY_STORAGE_ID] = "storage_id",
    [SHM_KEY_OP_NAME] = "op_name",
    [SHM_KEY_BYTES] = "bytes",
    [SHM_KEY_COUNTED] = "counted",
    [SHM_KEY_LIVE_BYTES] = "live_bytes",
    [SHM_KEY_DEVICE_LIVE_BYTES] = "device_live_bytes",
    [SHM_KEY_STREAM] = "stream",
    [SHM_KEY_CLOCK] = "clock",
    [SHM_KEY_BACKEND] = "backend",
    [SHM_KEY_DEVICE_START_NS] = "device_start_ns",
    [SHM_KEY_DEVICE_DURATION_NS] = "device_duration_ns",
    [SHM_KEY_USED_BYTES] = "used_bytes",
    [SHM_KEY_FREE_BYTES] = "free_bytes",
    [SHM_KEY_RESERVED_BYTES] = "reserved_bytes",
    [SHM_KEY_CAPACITY_BYTES] = "capacity_bytes",
};

const char *shm_key_name(uint32_t key)
{
    return key < SHM_FIRST_STRING_KEY ? key_names[key] : NULL;
}

bool shm_field_read(const uint64_t **at, const uint64_t *end, struct shm_field *field)
{
    if (*at >= end)
        return false;

    uint64_t tag = **at;
    unsigned type = (uint8_t)(tag >> 24);
    size_t count = tag & 0xffffff;
    bool textual = type == SHM_FIELD_TEXT || type == SHM_FIELD_TEXTS;
    size_t words = type == SHM_FIELD_UINTS ? count : 1;
    const uint64_t *data = *at + 1;

    if (textual)
        words = shm_words(count);
    if (type > SHM_FIELD_NAME || words > (size_t)(end - data))
        return false;
    if (textual && (count ? ((const char *)data)[count - 1] != '\0' : type == SHM_FIELD_TEXT))
        return false;
    *field = (struct shm_field){(uint32_t)(tag >> 32), (enum shm_field_type)type, count, data};
    *at = data + words;
    return true;
}
