// y is x reversed, by way of `scratch`. It faults unless it is launched cooperatively.
#include <cooperative_groups.h>

extern "C" __global__ void cooperative(float *y, float *scratch, const float *x, int n) {
  cooperative_groups::grid_group grid = cooperative_groups::this_grid();
  for (int i = grid.thread_rank(); i < n; i += grid.size()) scratch[i] = x[i];
  grid.sync();
  for (int i = grid.thread_rank(); i < n; i += grid.size()) y[i] = scratch[n - 1 - i];
}
