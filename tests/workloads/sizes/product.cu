// A product of any m by k and k by n, tiled at compile time.
extern "C" __global__ void product(float *c, const float *a, const float *b, int m, int n, int k) {
  constexpr int kRows = BY * TY, kCols = BX * TX, kDepth = 16;
  __shared__ float sa[kDepth][kRows + 1], sb[kDepth][kCols];
  int tid = threadIdx.y * BX + threadIdx.x, row0 = blockIdx.y * kRows, col0 = blockIdx.x * kCols;
  float sums[TY][TX] = {};
  for (int k0 = 0; k0 < k; k0 += kDepth) {
    for (int i = tid; i < kRows * kDepth; i += BX * BY) {
      int row = row0 + i / kDepth, at = k0 + i % kDepth;
      sa[i % kDepth][i / kDepth] = row < m && at < k ? a[row * k + at] : 0;
    }
    for (int i = tid; i < kCols * kDepth; i += BX * BY) {
      int col = col0 + i % kCols, at = k0 + i / kCols;
      sb[i / kCols][i % kCols] = col < n && at < k ? b[at * n + col] : 0;
    }
    __syncthreads();
#pragma unroll
    for (int at = 0; at < kDepth; at++)
#pragma unroll
      for (int y = 0; y < TY; y++)
#pragma unroll
        for (int x = 0; x < TX; x++)
          sums[y][x] += sa[at][threadIdx.y + y * BY] * sb[at][threadIdx.x + x * BX];
    __syncthreads();
  }
#pragma unroll
  for (int y = 0; y < TY; y++)
#pragma unroll
    for (int x = 0; x < TX; x++) {
      int row = row0 + threadIdx.y + y * BY, col = col0 + threadIdx.x + x * BX;
      if (row < m && col < n) c[row * n + col] = sums[y][x];
    }
}
