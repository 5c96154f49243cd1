// Turns times into what the model predicts. Times span orders of magnitude and have cliffs, so it
// sees only their order, as the quantiles of a normal distribution. Higher is faster.
#pragma once

#include "core/search/search.h"

// A NaN stays NaN. Equal times get equal scores.
void score_times(const double *times, size_t count, float *scores);
// The chance that a standard normal variable exceeds x.
float normal_tail(float x);

// Orders observations by time, and keeps at most `limit` at the front: half of them the fastest,
// and the rest evenly spaced among the others. Returns how many.
size_t observations_select(struct observation *observations, size_t count, size_t limit);
