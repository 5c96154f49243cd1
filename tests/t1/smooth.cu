// A weighted moving sum along each row of an image. smooth.json sets the macros.
__constant__ float weights[taps];

extern "C" __global__ void smooth(float *out, const float *in, int width, int height) {
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (y >= height) return;
  const float *row = in + y * (width + taps - 1);
#pragma unroll
  for (int t = 0; t < tile; t++) {
    int x = (blockIdx.x * tile + t) * block_x + threadIdx.x;
    if (x >= width) return;
    float sum = 0;
    for (int k = 0; k < taps; k++) sum += weights[k] * row[x + k];
    out[y * width + x] = sum;
  }
}
