// A Gaussian process over a bounded number of sites.
//
// It holds W, the inverse of the Cholesky factor of their covariance. A site's *projection* is W
// times its covariances with them, and values are *whitened* by W too. A prediction is then one dot
// product, and adding a site appends one element to every projection and changes no other.
#pragma once

#include <string.h>

#include "core/search/covariance.h"

#define MODEL_MAX_SITES 256

struct model {
    const struct covariance *covariance;
    size_t count;
    struct site sites[MODEL_MAX_SITES];
    float inverse[MODEL_MAX_SITES][MODEL_MAX_SITES]; // W, lower triangular
    float last[MODEL_MAX_SITES];                     // the newest site's projection...
    float last_scale;                                // ...and its element on W's diagonal
};

struct model *model_create(const struct covariance *covariance);
// There must be room.
void model_add(struct model *model, const struct site *site);
// Fills `projection`, and returns the variance that is left at the site.
float model_project(const struct model *model, const struct site *site, float *projection);
// Appends the newest site's element to an older projection. The variance falls by its square.
float model_extend(const struct model *model, const struct site *site, float *projection);
// A NaN in `values` is a site without an outcome. It is replaced by what the earlier sites predict.
// Returns the values' standard deviation, in units of the covariance's.
float model_whiten(const struct model *model, float *values, float *whitened);
// The covariance's inverse times the values that were whitened.
void model_solve(const struct model *model, const float *whitened, float *solution);

typedef float lanes __attribute__((vector_size(16)));

// Nearly all of the search's time is spent here, and compilers do not reorder a sum by themselves.
static inline float dot(const float *a, const float *b, size_t count) {
    lanes even = {0}, odd = {0}, x, y;
    size_t i = 0;
    for (; i + 8 <= count; i += 8) {
        memcpy(&x, a + i, sizeof x), memcpy(&y, b + i, sizeof y);
        even += x * y;
        memcpy(&x, a + i + 4, sizeof x), memcpy(&y, b + i + 4, sizeof y);
        odd += x * y;
    }
    even += odd;
    float sum = (even[0] + even[1]) + (even[2] + even[3]);
    for (; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}
