// For requests with steps, clusters and views.
#include <cooperative_groups.h>

// A block that is no whole number of warps loses its last.
extern "C" __global__ void add_up(unsigned *sums, const unsigned *x, int n) {
    __shared__ unsigned total;
    if (threadIdx.x == 0)
        total = 0;
    __syncthreads();
    unsigned own = 0;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        own += x[i];
    if (threadIdx.x < blockDim.x / 32 * 32)
        atomicAdd(&total, own);
    __syncthreads();
    if (threadIdx.x == 0)
        sums[blockIdx.x] = total;
}

extern "C" __global__ void add_amount(unsigned *y, const unsigned *x, int n, int amount) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        y[i] = x[i] + amount;
}

template <int Unused>
__global__ void add_amount_again(unsigned *y, const unsigned *x, int n, int amount) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += (1 << 20) + Unused)
        y[i] = x[i] + amount;
}

__device__ unsigned handed;
extern "C" __global__ void hand_over(unsigned *y) { handed = *y; }
extern "C" __global__ void take_over(unsigned *y) { *y = handed + 1; }

extern "C" __global__ void fetch_texels(unsigned *y, cudaTextureObject_t from, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        y[i] = tex1Dfetch<unsigned>(from, i);
}

extern "C" __global__ void add_to_surface(cudaSurfaceObject_t surface, int n, int amount) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        surf1Dwrite(surf1Dread<unsigned>(surface, 4 * i) + amount, surface, 4 * i);
}

#if __CUDA_ARCH__ >= 900
extern "C" __global__ void cluster_size(unsigned *y) {
    *y = cooperative_groups::this_cluster().num_blocks();
}

extern "C" __global__ void __cluster_dims__(2, 1, 1) pair_size(unsigned *y) {
    *y = cooperative_groups::this_cluster().num_blocks();
}

extern "C" __global__ void __cluster_dims__(16, 1, 1) large_size(unsigned *y) {
    *y = cooperative_groups::this_cluster().num_blocks();
}

// Each block copies the values of the next in its cluster.
extern "C" __global__ void pass_on(unsigned *y, const unsigned *x) {
    __shared__ unsigned values[1024];
    auto cluster = cooperative_groups::this_cluster();
    unsigned rank = cluster.block_rank(), next = (rank + 1) % cluster.num_blocks();
    values[threadIdx.x] = x[blockIdx.x * blockDim.x + threadIdx.x];
    cluster.sync();
    y[(blockIdx.x - rank + next) * blockDim.x + threadIdx.x] =
        cluster.map_shared_rank(values, next)[threadIdx.x];
    cluster.sync();
}
#endif
