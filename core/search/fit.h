// Learns which parameters matter, and in which way: a few steps at a time towards the covariance
// weights that explain the trials best, held near the usual ones while trials are few.
#pragma once

#include "core/search/model.h"

// The cost grows with the cube of this.
#define FIT_MAX_SITES 112

// Any model of this covariance must be built again afterwards.
void fit_covariance(struct covariance *covariance, const struct site *sites, const double *times,
                    size_t count);
