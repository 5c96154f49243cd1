// The first look at new combinations: a check, and then a sample of each candidate that needs one.
#pragma once

#include "daemon/runner/tune/tuner.h"

// Their binaries are no longer building. Each ends up done.
bool screen_new(struct tuner *tuner, struct combination *const *list, size_t count);
// One more sample of each candidate that is close to the best, in place of finals.
bool screen_closely(struct tuner *tuner);
// Forgets the scores of these done ones, and takes new ones.
bool screen_again(struct tuner *tuner, struct combination *const *list, size_t count);
