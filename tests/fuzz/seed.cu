// Small, and with one of each thing that an image can describe.
__constant__ float weights[4] = {1, 2, 3, 4};
__device__ int table[2] = {9, 8};
__device__ int *cursor = table;

__device__ __noinline__ float weigh(float x) {
    return x * weights[1] + *cursor;
}

extern "C" __global__ void __launch_bounds__(128) reads(float *y, char step) {
    __shared__ float tile[64];
    tile[threadIdx.x] = weigh(y[step]);
    __syncthreads();
    y[1] = tile[threadIdx.x ^ 1];
}

template <typename T> __global__ void scale(T *y, T factor) {
    *y *= factor;
}
template __global__ void scale<float>(float *, float);
