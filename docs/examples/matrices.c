/*
 * Threads that copy, multiply and reduce matrices of several sizes, and record it the way a GPU
 * runtime would. Start it, then look from another terminal:
 *
 *     telem snapshot matrices --reset --every 1s
 *
 *     cc -O2 -pthread matrices.c $(pkg-config --cflags --libs telemetry) -o matrices
 */
#include <getopt.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <telemetry/telemetry.h>

enum { LARGEST = 128, TILE = 32, MAX_THREADS = 64, SLOW_PASSES = 8 };

static const size_t sizes[] = {32, 64, LARGEST};

static struct {
    double seconds;
    double iterations; /* for each thread; 0: go by the clock */
    double threads;
    bool extra_readback;
    bool slow_reduce;
} settings = {.seconds = 60, .threads = 2};

/* A handle is valid on every thread. */
static telem_kernel copy_kernel, matmul_kernel, reduce_kernel;
static telem_gauge device_bytes;

/* Each thread plays one device. */
struct device {
    pthread_t thread;
    char name[16];
    telem_counter uploaded, downloaded;
    float host[LARGEST * LARGEST];
    float input[LARGEST * LARGEST];
    float product[LARGEST * LARGEST];
    double checksum;
};

static void register_shared_metrics(void)
{
    static const char *const elements[] = {"elements", NULL};
    static const char *const dimensions[] = {"m", "n", "k", NULL};
    static const char *const tuning[] = {"tile", NULL};
    telem_metric_options options = TELEM_METRIC_OPTIONS_INIT;

    copy_kernel = telem_kernel_register("copy", "f32", elements, NULL);
    matmul_kernel = telem_kernel_register("matmul", "f32", dimensions, tuning);
    reduce_kernel = telem_kernel_register("reduce", "f32", elements, NULL);

    options.unit = "bytes";
    options.help = "Memory that the matrices in use take";
    device_bytes = telem_gauge_register("device_bytes", &options);
}

/* Labels tell apart metrics of one name. */
static telem_counter register_transfer(const struct device *device, const char *name,
                                       const char *help)
{
    const telem_label label = {"device", device->name};
    telem_metric_options options = TELEM_METRIC_OPTIONS_INIT;

    options.unit = "bytes";
    options.help = help;
    options.labels = &label;
    options.label_count = 1;
    return telem_counter_register(name, &options);
}

static void copy(float *to, const float *from, uint64_t elements)
{
    uint64_t start = telem_now_ns();

    memcpy(to, from, elements * sizeof(float));
    telem_kernel_launch(copy_kernel, &elements, 1, telem_now_ns() - start);
}

static void square(float *restrict product, const float *restrict matrix, size_t n)
{
    const uint64_t values[] = {n, n, n, TILE}; /* the shape, then the tuning */
    uint64_t start = telem_now_ns();

    memset(product, 0, n * n * sizeof(float));
    for (size_t tile = 0; tile < n; tile += TILE)
        for (size_t row = 0; row < n; row++)
            for (size_t k = 0; k < n; k++)
                for (size_t column = tile; column < tile + TILE; column++)
                    product[row * n + column] += matrix[row * n + k] * matrix[k * n + column];
    telem_kernel_launch(matmul_kernel, values, 4, telem_now_ns() - start);
}

static double reduce(const float *matrix, uint64_t elements)
{
    int passes = settings.slow_reduce ? SLOW_PASSES : 1;
    uint64_t start = telem_now_ns();
    double sum = 0;

    for (int pass = 0; pass < passes; pass++)
        for (size_t i = 0; i < elements; i++)
            sum += matrix[i];
    telem_kernel_launch(reduce_kernel, &elements, 1, telem_now_ns() - start);
    return sum / passes;
}

static void upload(struct device *device, size_t n)
{
    TELEM_SPAN("upload"); /* a timer, and a span on the timeline until this scope ends */

    for (size_t i = 0; i < n * n; i++)
        device->host[i] = (float)(i % 7) - 2;
    copy(device->input, device->host, n * n);
    telem_counter_add(device->uploaded, n * n * sizeof(float));
}

static void compute(struct device *device, size_t n)
{
    TELEM_SPAN("compute");

    square(device->product, device->input, n);
    device->checksum += reduce(device->product, n * n);
    telem_counter_add(device->downloaded, sizeof(device->checksum));
}

static void step(struct device *device)
{
    TELEM_SPAN("step");

    for (size_t i = 0; i < sizeof(sizes) / sizeof(sizes[0]); i++) {
        double bytes = (double)(2 * sizes[i] * sizes[i] * sizeof(float));

        telem_gauge_add(device_bytes, bytes);
        upload(device, sizes[i]);
        compute(device, sizes[i]);
        telem_gauge_add(device_bytes, -bytes);
    }
}

static void *work(void *argument)
{
    struct device *device = argument;
    uint64_t end = telem_now_ns() + (uint64_t)(settings.seconds * 1e9);
    uint64_t steps = (uint64_t)settings.iterations;

    telem_thread_name(0, device->name);
    for (uint64_t done = 0; steps ? done < steps : telem_now_ns() < end; done++)
        step(device);
    return NULL;
}

/* The kind of slip that `telem compare` is there to catch. */
static void read_back(struct device *device)
{
    memcpy(device->host, device->product, sizeof(device->product));
    telem_counter_add(device->downloaded, sizeof(device->product));
}

static bool parse_number(double *number, double least, double most)
{
    char *end;

    *number = strtod(optarg, &end);
    return *end == '\0' && *number >= least && *number <= most;
}

static bool parse_settings(int argc, char **argv)
{
    static const struct option options[] = {
        {"seconds", required_argument, NULL, 's'}, {"iterations", required_argument, NULL, 'i'},
        {"threads", required_argument, NULL, 't'}, {"extra-readback", no_argument, NULL, 'r'},
        {"slow-reduce", no_argument, NULL, 'l'},   {NULL, 0, NULL, 0},
    };
    bool valid = true;
    int code;

    while (valid && (code = getopt_long(argc, argv, "", options, NULL)) != -1) {
        if (code == 's')
            valid = parse_number(&settings.seconds, 1e-3, 1e9);
        else if (code == 'i')
            valid = parse_number(&settings.iterations, 1, 1e15);
        else if (code == 't')
            valid = parse_number(&settings.threads, 1, MAX_THREADS);
        else if (code == 'r')
            settings.extra_readback = true;
        else if (code == 'l')
            settings.slow_reduce = true;
        else
            valid = false;
    }
    return valid && optind == argc;
}

int main(int argc, char **argv)
{
    static struct device devices[MAX_THREADS];
    double checksum = 0;

    if (!parse_settings(argc, argv)) {
        fputs("usage: matrices [--seconds S | --iterations N] [--threads 1..64]\n"
              "                [--extra-readback] [--slow-reduce]\n",
              stderr);
        return 2;
    }

    register_shared_metrics();
    for (int i = 0; i < (int)settings.threads; i++) {
        struct device *device = &devices[i];

        snprintf(device->name, sizeof(device->name), "cpu%d", i);
        device->uploaded = register_transfer(device, "upload_bytes", "Sent to the device");
        device->downloaded = register_transfer(device, "download_bytes", "Read from the device");
        if (pthread_create(&device->thread, NULL, work, device) != 0) {
            fputs("matrices: cannot start a thread\n", stderr);
            return 1;
        }
    }
    for (int i = 0; i < (int)settings.threads; i++) {
        pthread_join(devices[i].thread, NULL);
        checksum += devices[i].checksum;
    }
    if (settings.extra_readback)
        read_back(&devices[0]);
    printf("checksum %.0f\n", checksum);
    return 0;
}
