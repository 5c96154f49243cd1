// One source of hints, as a score for every point: its own where the source tried the point, and
// a model's estimate elsewhere.
#pragma once

#include "core/search/covariance.h"

#define PRIOR_MAX_SITES 64

struct prior {
    size_t count;
    size_t *points; // sorted
    float *scores;
    size_t site_count;
    size_t sites[PRIOR_MAX_SITES]; // the fastest points, in order, then a spread of the others
    float solution[PRIOR_MAX_SITES];
};

// `covariance` has no hints, and does not change while the prior lives. False when no observation
// has a time.
bool prior_init(struct prior *prior, const struct covariance *covariance,
                const struct observation *observations, size_t count);
void prior_clear(struct prior *prior);
float prior_score(const struct prior *prior, const struct covariance *covariance, size_t point);
