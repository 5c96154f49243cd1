// How much contenders lose to the best of them, at the sizes that were measured and between those.
//
// A kernel's time rises in steps, at each further *wave* of one block for every SM. So a time is
// taken as the product of the contender's waves, its cost for a wave at about so many, and a factor
// that the size has for all. What that leaves unexplained is carried over from the nearest sizes.
// Where waves do not help to foretell sizes that are left out, they are left out of the model.
#pragma once

#include "daemon/runner/sizes/contest.h"
#include "daemon/runner/sizes/grid.h"

struct prospect {
    float regret; // the logarithm of its time over the best; infinity where it cannot answer
    int64_t waves;
};

// A size at which some contender runs.
struct spot {
    struct size size;
    struct prospect *prospects; // in the contenders' order
};

struct forecast {
    struct spot *spots;
    size_t spot_count;
};

// The contenders have their rules.
struct forecast forecast_make(const struct contest *contest, const struct size_grid *grid,
                              struct contender *const *contenders, size_t count);
void forecast_clear(struct forecast *forecast);
// What a regret costs. One large one counts for more than many small ones.
double forecast_loss(double regret);
