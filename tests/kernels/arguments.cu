// Small kernels for each way of passing data and of launching. All cover n elements with any grid.
// tests/fake-cuda/twins-arguments.c does the same on the CPU.

#define EACH(i, n) \
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < (n); i += gridDim.x * blockDim.x)

// Shows what a fill or a file put into a buffer, of any type.
extern "C" __global__ void copy(unsigned char *out, const unsigned char *in, int bytes) {
  EACH(i, bytes) out[i] = in[i];
}

// As `copy`, then changes one byte by XOR: a known error in an element of any type.
extern "C" __global__ void copy_flip(unsigned char *out, const unsigned char *in, int bytes, int at,
                                     int mask) {
  EACH(i, bytes) out[i] = in[i] ^ (i == at ? mask : 0);
}

// Shows how each scalar type arrives: 12 results, with f16 and bf16 as their bits.
extern "C" __global__ void scalars(double *out, signed char i8, short i16, int i32, long long i64,
                                   unsigned char u8, unsigned short u16, unsigned u32,
                                   unsigned long long u64, unsigned short f16, unsigned short bf16,
                                   float f32, double f64) {
  double all[] = {(double)i8,  (double)i16, (double)i32, (double)i64,  (double)u8,  (double)u16,
                  (double)u32, (double)u64, (double)f16, (double)bf16, (double)f32, f64};
  EACH(i, 12) out[i] = all[i];
}

extern "C" __global__ void vectors(float4 *y, const float4 *x, float4 add, int n) {
  EACH(i, n) y[i] = make_float4(x[i].x + add.x, x[i].y + add.y, x[i].z + add.z, x[i].w + add.w);
}

struct Job {
  int n;
  float *y;
  float scale;
  const float *x;
};

extern "C" __global__ void by_struct(Job job) {
  EACH(i, job.n) job.y[i] = job.scale * job.x[i];
}

// `a` and `b` may point into one buffer, and `b` may be null.
extern "C" __global__ void add(float *y, const float *a, const float *b, int n) {
  EACH(i, n) y[i] = a[i] + (b ? b[i] : 0);
}

__constant__ float factors[4];
__device__ float shift;

extern "C" __global__ void by_symbol(float *y, const float *x, int n) {
  EACH(i, n) y[i] = factors[i % 4] * x[i] + shift;
}

// y = x, through 4 KiB of static shared memory and the last float of `bytes` of dynamic.
extern "C" __global__ void staged(float *y, const float *x, int n, int bytes) {
  __shared__ volatile float fixed[1024];
  extern __shared__ volatile float sized[];
  if (threadIdx.x == 0) sized[bytes / 4 - 1] = 0;
  __syncthreads();
  EACH(i, n) {
    fixed[threadIdx.x] = x[i];
    y[i] = fixed[threadIdx.x] + sized[bytes / 4 - 1];
  }
}

// y = x, in blocks of at most 128 threads.
extern "C" __global__ void __launch_bounds__(128) bounded(float *y, const float *x, int n) {
  EACH(i, n) y[i] = x[i];
}
