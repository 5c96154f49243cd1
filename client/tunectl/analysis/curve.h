// Time against size: the table's answer and the baseline, at each size that a job measured.
#pragma once

#include "proto/buffer.h"
#include "proto/result/result.h"

// These give nothing for a result of one size. The first two end by saying which size the other
// charts are of.
void curve_print(const struct result *result);
void curve_figure(struct buffer *out, const struct result *result);
// Who answers where, and the best single configuration.
void curve_ranges(struct buffer *out, const struct result *result);
