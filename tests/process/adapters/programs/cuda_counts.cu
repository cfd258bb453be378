// Known work on a real GPU. Exits with 77 where there is none.
#include <cstdio>
#include <cstdlib>
#include <vector>

#define OK(call) check(call, #call)

static void check(cudaError_t error, const char *call)
{
    if (error != cudaSuccess) {
        std::fprintf(stderr, "%s: %s\n", call, cudaGetErrorString(error));
        std::exit(1);
    }
}

template <typename T> __global__ void add(T *cells, T amount)
{
    cells[blockIdx.x * blockDim.x + threadIdx.x] += amount;
}

extern "C" __global__ void in_graph(int *cells)
{
    cells[blockIdx.x * blockDim.x + threadIdx.x] += 1;
}

int main()
{
    const size_t bytes = 1024 * sizeof(int);
    std::vector<int> host(1024);
    int *first, *second, devices = 0;
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t replay;

    if (cudaGetDeviceCount(&devices) != cudaSuccess || devices == 0)
        return 77;
    OK(cudaMalloc(&first, bytes));
    OK(cudaMalloc(&second, bytes));
    OK(cudaMemcpy(first, host.data(), bytes, cudaMemcpyHostToDevice));
    for (int launch = 0; launch < 100; launch++)
        add<<<8, 128, 256>>>(first, 1);
    OK(cudaDeviceSynchronize());

    OK(cudaStreamCreate(&stream));
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (int node = 0; node < 3; node++)
        in_graph<<<8, 128, 0, stream>>>(first);
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphInstantiate(&replay, graph, 0));
    for (int launch = 0; launch < 10; launch++)
        OK(cudaGraphLaunch(replay, stream));
    OK(cudaStreamSynchronize(stream));

    OK(cudaMemcpy(second, first, bytes, cudaMemcpyDeviceToDevice));
    OK(cudaMemcpy(host.data(), second, bytes, cudaMemcpyDeviceToHost));
    OK(cudaFree(second));
    return host[0] == 130 ? 0 : 1;
}
