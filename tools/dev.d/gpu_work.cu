// Known work on a real GPU, for gpu_check.py: gpu_work SCENE. Exits with 77 where there is none.
// Some scenes need $TELEM_CUPTI, the CUPTI that the adapter uses.
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <vector>

#include <cuda.h>
#include <cupti.h>
#include <dlfcn.h>
#include <unistd.h>

#define OK(call) check(call, #call)
#define DRIVER(name) ((decltype(name) *)dlsym(dlopen("libcuda.so.1", RTLD_NOW), #name))
#define CUPTI(name) ((decltype(name) *)dlsym(dlopen(getenv("TELEM_CUPTI"), RTLD_NOW), #name))

static const size_t bytes = 1024 * sizeof(int);
static int *cells;
static decltype(cuptiActivityDisable) *disable_unnoticed;

static void check(int error, const char *call)
{
    if (error) {
        std::fprintf(stderr, "%s fails with error %d\n", call, error);
        std::exit(1);
    }
}

template <typename T> __global__ void add(T *target, T amount)
{
    target[blockIdx.x * blockDim.x + threadIdx.x] += amount;
}

extern "C" __global__ void in_graph(int *target)
{
    target[blockIdx.x * blockDim.x + threadIdx.x] += 1;
}

extern "C" __global__ void spin(volatile int *stop)
{
    while (!*stop)
        continue;
}

static void launch(int count, cudaStream_t stream = nullptr)
{
    while (count--)
        add<<<8, 128, 256, stream>>>(cells, 1);
}

// Lets the checker look.
static void pause_scene()
{
    std::printf("%d\n", getpid());
    std::fflush(stdout);
    std::getchar();
}

static cudaStream_t new_stream()
{
    cudaStream_t stream;

    OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

// Runs until the result is set to 1.
static volatile int *start_spinning(cudaStream_t stream)
{
    int *stop;

    OK(cudaHostAlloc(&stop, sizeof(int), cudaHostAllocMapped));
    *stop = 0;
    spin<<<1, 1, 0, stream>>>(stop);
    return stop;
}

// A child graph of kernels and a memset. Neither its cloning nor instantiating twice may double
// the nodes that are counted.
static cudaGraphExec_t new_graph(cudaStream_t stream, int kernels)
{
    cudaGraph_t child;
    cudaGraph_t graph;
    cudaGraphNode_t node;
    cudaGraphExec_t replay;
    int *scratch;

    OK(cudaMalloc(&scratch, bytes));
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    while (kernels--)
        in_graph<<<8, 128, 0, stream>>>(cells);
    OK(cudaMemsetAsync(scratch, 0, bytes, stream));
    OK(cudaStreamEndCapture(stream, &child));
    OK(cudaGraphCreate(&graph, 0));
    OK(cudaGraphAddChildGraphNode(&node, graph, nullptr, 0, child));
    OK(cudaGraphInstantiate(&replay, graph, 0));
    OK(cudaGraphInstantiate(&replay, graph, 0));
    return replay;
}

static void counts()
{
    std::vector<int> host(1024);
    cudaStream_t stream = new_stream();
    cudaGraphExec_t replay;
    int *second;

    OK(cudaMalloc(&second, bytes));
    OK(cudaMemcpy(cells, host.data(), bytes, cudaMemcpyHostToDevice));
    launch(100);
    OK(cudaDeviceSynchronize());

    replay = new_graph(stream, 3);
    for (int turn = 0; turn < 10; turn++)
        OK(cudaGraphLaunch(replay, stream));
    OK(cudaStreamSynchronize(stream));

    OK(cudaMemcpy(second, cells, bytes, cudaMemcpyDeviceToDevice));
    OK(cudaMemcpy(host.data(), second, bytes, cudaMemcpyDeviceToHost));
    OK(host[0] != 130);
    pause_scene();
}

// A pause before each call whose waits are counted, and one after the last.
static void hidden_waits()
{
    std::vector<int> pageable(1024);
    cudaStream_t stream = new_stream();
    int *pinned;

    OK(cudaMallocHost(&pinned, bytes));
    pause_scene();
    OK(cudaMemcpyAsync(pinned, cells, bytes, cudaMemcpyDeviceToHost, stream));
    pause_scene();
    OK(cudaMemcpyAsync(pageable.data(), cells, bytes, cudaMemcpyDeviceToHost, stream));
    pause_scene();
    OK(cudaMemcpyAsync(pageable.data(), cells, bytes, cudaMemcpyDefault, stream));
    pause_scene();
    OK(cudaFree(cells));
    pause_scene();
}

// A pause after a readback through each of pinned, managed and mapped memory.
static void hidden_bytes()
{
    int *pinned;
    int *managed;
    int *mapped;

    OK(cudaHostAlloc(&pinned, bytes, cudaHostAllocDefault));
    OK(cudaMemcpy(pinned, cells, bytes, cudaMemcpyDeviceToHost));
    pause_scene();
    OK(cudaMallocManaged(&managed, bytes));
    in_graph<<<8, 128>>>(managed);
    OK(cudaDeviceSynchronize());
    pause_scene();
    OK(cudaFree(managed));
    OK(cudaHostAlloc(&mapped, bytes, cudaHostAllocMapped));
    in_graph<<<8, 128>>>(mapped);
    OK(cudaDeviceSynchronize());
    pause_scene();
}

// 1 MiB from a pool and 4 MiB mapped, between the first pause and the second.
static void memory()
{
    const size_t mapped = 4 << 20;
    CUmemAllocationProp where = {};
    CUmemGenericAllocationHandle handle;
    CUdeviceptr address;
    void *pooled;

    pause_scene();
    where.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    where.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    OK(cudaMallocAsync(&pooled, 1 << 20, nullptr));
    OK(DRIVER(cuMemAddressReserve)(&address, mapped, 0, 0, 0));
    OK(DRIVER(cuMemCreate)(&handle, mapped, &where, 0));
    OK(DRIVER(cuMemMap)(address, mapped, 0, handle, 0));
    pause_scene();
    OK(DRIVER(cuMemUnmap)(address, mapped));
    OK(DRIVER(cuMemRelease)(handle));
    OK(cudaFreeAsync(pooled, nullptr));
    OK(cudaDeviceSynchronize());
    pause_scene();
}

static void iterations()
{
    cudaStream_t stream = new_stream();

    for (int iteration = 0; iteration < 100; iteration++) {
        launch(1 + iteration % 7, stream);
        OK(iteration % 2 ? cudaStreamSynchronize(stream) : cudaDeviceSynchronize());
        pause_scene();
    }
}

static void two_streams()
{
    cudaStream_t quick = new_stream();
    volatile int *stop;

    // Loading a kernel at its first launch would wait for the one that spins.
    launch(1, quick);
    OK(cudaStreamSynchronize(quick));
    stop = start_spinning(new_stream());
    launch(1, quick);
    OK(cudaStreamSynchronize(quick));
    pause_scene();
    *stop = 1;
    OK(cudaDeviceSynchronize());
    pause_scene();
}

// Each step is submitted before the last one is waited for. The final one never ends by itself.
static void pipeline()
{
    cudaStream_t stream = new_stream();
    cudaEvent_t ends[2];
    volatile int *stop;

    for (cudaEvent_t &end : ends)
        OK(cudaEventCreateWithFlags(&end, cudaEventDisableTiming));
    for (int step = 0; step < 2000; step++) {
        launch(5, stream);
        OK(cudaEventRecord(ends[step % 2], stream));
        if (step > 0)
            OK(cudaEventSynchronize(ends[(step - 1) % 2]));
    }
    stop = start_spinning(stream);
    OK(cudaEventSynchronize(ends[1]));
    pause_scene();
    *stop = 1;
    OK(cudaDeviceSynchronize());
    pause_scene();
}

// Tracing is switched off behind the adapter's back, before a graph launch and an upload.
static void lost_records()
{
    std::vector<int> host(1024);
    cudaStream_t stream = new_stream();
    cudaGraphExec_t replay = new_graph(stream, 100);

    OK(cudaGraphLaunch(replay, stream));
    OK(cudaDeviceSynchronize());
    pause_scene();
    OK(disable_unnoticed(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
    OK(disable_unnoticed(CUPTI_ACTIVITY_KIND_MEMCPY));
    OK(cudaGraphLaunch(replay, stream));
    OK(cudaMemcpy(cells, host.data(), bytes, cudaMemcpyHostToDevice));
    OK(cudaDeviceSynchronize());
    pause_scene();
}

static void soak()
{
    cudaStream_t stream = new_stream();
    cudaGraphExec_t replay = new_graph(stream, 1000);

    for (int turn = 1; turn <= 2000; turn++) {
        OK(cudaGraphLaunch(replay, stream));
        if (turn % 10 == 0)
            OK(cudaStreamSynchronize(stream));
    }
    OK(cudaDeviceSynchronize());
    pause_scene();
}

// Before CUDA starts, and with it the adapter.
static void prepare_cupti(const std::string &scene)
{
    // Each buffer holds the times of 100,000 kernels. If CUPTI fails to reuse them, the soak
    // loses its times after 400,000, as it would after 25 million with the default of 250.
    size_t buffers = 4;
    size_t size = sizeof(buffers);

    if (scene == "soak")
        OK(CUPTI(cuptiActivitySetAttribute)(CUPTI_ACTIVITY_ATTR_DEVICE_BUFFER_POOL_LIMIT, &size,
                                            &buffers));
    if (scene == "lost_records")
        disable_unnoticed = CUPTI(cuptiActivityDisable);
}

static void hang()
{
    launch(1);
    OK(cudaDeviceSynchronize());
    start_spinning(nullptr);
    pause_scene();
    cudaDeviceSynchronize();
}

static void crash()
{
    launch(5);
    OK(cudaDeviceSynchronize());
    std::raise(SIGKILL);
}

// Prints the nanoseconds that a launch takes, with a wait after each batch.
static void time_launches(int batches, int batch)
{
    std::chrono::steady_clock::time_point start;

    for (int turn = -batches / 10; turn < batches; turn++) {
        if (turn == 0)
            start = std::chrono::steady_clock::now();
        launch(batch);
        OK(cudaDeviceSynchronize());
    }
    std::chrono::duration<double, std::nano> taken = std::chrono::steady_clock::now() - start;
    std::printf("%.1f\n", taken.count() / batches / batch);
}

int main(int argc, char **argv)
{
    const std::map<std::string, void (*)()> scenes = {
        {"nothing", [] {}},
        {"counts", counts},
        {"hidden_waits", hidden_waits},
        {"hidden_bytes", hidden_bytes},
        {"memory", memory},
        {"iterations", iterations},
        {"two_streams", two_streams},
        {"pipeline", pipeline},
        {"lost_records", lost_records},
        {"soak", soak},
        {"hang", hang},
        {"crash", crash},
        {"launches", [] { time_launches(20, 5000); }},
        {"waits", [] { time_launches(10000, 1); }},
    };
    int devices = 0;

    OK(argc != 2 || !scenes.count(argv[1]));
    prepare_cupti(argv[1]);

    cudaError_t error = cudaGetDeviceCount(&devices);

    if (error != cudaSuccess || devices == 0) {
        std::printf("there is no GPU to use: %s\n", cudaGetErrorString(error));
        return 77;
    }
    OK(cudaMalloc(&cells, bytes));
    scenes.at(argv[1])();
    OK(cudaGetLastError());
}
