// Samples a combination's other carveouts, where one of them could win.
//
// They form a ladder: the default is the top, and each rung below holds fewer blocks and leaves
// more L1. Most kernels only lose by going down, and the lowest rungs take longest to time.
#pragma once

#include "daemon/runner/tune/tuner.h"

// Whether one of the list is worth a walk, and has not had it. Their defaults are timed.
bool ladder_is_due(const struct tuner *tuner, struct combination *const *list, size_t count);
// For each such one.
bool ladder_walk(struct tuner *tuner, struct combination *const *list, size_t count);
