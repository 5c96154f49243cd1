// Bayesian optimisation: the next point is the one whose score has the highest upper confidence
// bound. Points in flight are sites of the model too, with the score that it expects of them, which
// lowers the bound around them and so spreads the proposals.
#pragma once

#include "core/search/roster.h"

#define CLEAR_GAIN 0.01F

struct guide;

// Borrows both, and follows the roster.
struct guide *guide_create(const struct space *space, const struct roster *roster, uint64_t seed);
void guide_destroy(struct guide *guide);
void guide_add_prior(struct guide *guide, const struct observation *observations, size_t count);
// There must be an untried point. `risk` is how many of them are expected to beat the best by
// CLEAR_GAIN, or NaN while there is no telling.
size_t guide_choose(struct guide *guide, float *risk);
// Call this when a point stops being untried.
void guide_forget(struct guide *guide, size_t point);
