/* What a tensor library records: spans, ops, memory, device time, and a tuning result. */
#include <stdio.h>
#include <unistd.h>

#include <telemetry/records.h>

enum { ROWS = 256, COLUMNS = 1024, BYTES = ROWS * COLUMNS * 4, MATMUL_NS = 90000 };

static const uint64_t shape[] = {ROWS, COLUMNS};

static telem_memory storage(const char *id, telem_category category)
{
    telem_memory memory = TELEM_MEMORY_INIT;

    memory.storage_id = id;
    memory.device = "cuda:0";
    memory.category = category;
    memory.bytes = BYTES;
    return memory;
}

static void matmul(const telem_memory *result, uint64_t device_start_ns)
{
    telem_op op = TELEM_OP_INIT;
    telem_device_interval interval = TELEM_DEVICE_INTERVAL_INIT;

    telem_memory_alloc(result);
    usleep(MATMUL_NS / 1000); /* stands in for the device */
    op.name = "matmul";
    op.shape = shape;
    op.rank = 2;
    op.dtype = "f32";
    op.device = interval.device = result->device;
    op.duration_ns = interval.duration_ns = MATMUL_NS;
    op.output_dense_bytes = BYTES;
    telem_op_record(&op);

    interval.stream = "7";
    interval.clock = "cuda events";
    interval.start_ns = device_start_ns;
    telem_device_interval_record(&interval);
}

static void step(uint64_t device_start_ns)
{
    telem_memory hidden = storage("hidden", TELEM_CATEGORY_ACTIVATION);
    telem_memory gradient = storage("gradient", TELEM_CATEGORY_GRADIENT);

    TELEM_SPAN("step");
    {
        TELEM_SPAN("forward");
        matmul(&hidden, device_start_ns);
    }
    {
        TELEM_SPAN("backward");
        matmul(&gradient, device_start_ns + MATMUL_NS);
        telem_memory_free(&hidden);
    }
    telem_memory_free(&gradient);
}

static void tune(int turn)
{
    char label[32];

    (void)snprintf(label, sizeof label, "tune turn %d", turn);

    telem_span mark = telem_mark_begin(label, 0);
    telem_field result[] = {telem_field_text("kernel", "matmul"), telem_field_uint("tile", 16)};
    telem_span_close(&mark, "autotune", result, 2, TELEM_CHANGED);
}

int main(void)
{
    telem_memory weights = storage("weights", TELEM_CATEGORY_PARAMETER);

    tune(1);
    telem_session_begin("training");
    telem_memory_alloc(&weights);
    for (uint64_t i = 0; i < 3; i++)
        step(i * 3 * MATMUL_NS);
    return 0;
}
