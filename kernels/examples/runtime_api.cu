// Tunes a kernel of this very program, launches it with <<<...>>>, and checks what it computed.
//
//     nvcc -arch=native runtime_api.cu $(pkg-config --cflags --libs tune)
#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>
#include <vector>

#include <tune.h>

#include "saxpy.cu"

static void check(cudaError_t status) {
    if (status != cudaSuccess) {
        std::fprintf(stderr, "%s\n", cudaGetErrorString(status));
        std::exit(1);
    }
}

int main() {
    const int n = 1 << 22;
    const size_t bytes = n * sizeof(float);
    std::vector<float> host(n);
    for (int i = 0; i < n; i++)
        host[i] = i % 1000;
    float *x, *y;
    check(cudaMalloc(&x, bytes));
    check(cudaMalloc(&y, bytes));
    check(cudaMemcpy(x, host.data(), bytes, cudaMemcpyHostToDevice));
    check(cudaMemcpy(y, host.data(), bytes, cudaMemcpyHostToDevice));

    const tune_arg args[] = {
        TUNE_ARG("y", TUNE_F32, TUNE_INOUT, "n"),
        TUNE_ARG("x", TUNE_F32, TUNE_IN, "n"),
        TUNE_ARG("a", TUNE_F32, TUNE_VALUE, "2"),
        TUNE_ARG("n", TUNE_I32, TUNE_VALUE, "n"),
    };
    tune_request request = TUNE_REQUEST_INIT;
    request.path = TUNE_THIS_PROGRAM, request.kernel = "saxpy";
    request.n = n, request.args = args, request.arg_count = 4;
    tune_config config;
    if (tune_kernel(&request, &config) < 0 || tune_apply_kernel(&config, (void *)saxpy) < 0) {
        std::fprintf(stderr, "cannot launch: %s\n", config.message);
        return 1;
    }
    std::printf("block %u, grid %u: %s\n", config.block[0], config.grid[0], config.message);

    saxpy<<<config.grid[0], config.block[0], config.shared>>>(y, x, 2, n);
    check(cudaGetLastError());

    check(cudaMemcpy(host.data(), y, bytes, cudaMemcpyDeviceToHost));
    int wrong = 0;
    for (int i = 0; i < n; i++)
        wrong += host[i] != 3 * (i % 1000);
    std::printf("%d of %d elements are wrong\n", wrong, n);
    return wrong != 0;
}
