// The charts of a report, each a <figure>. One with nothing to show appends nothing.
#pragma once

#include "proto/buffer.h"
#include "proto/result/result.h"

void figure_heat_map(struct buffer *out, const struct result *result);
void figure_occupancy(struct buffer *out, const struct result *result);
// One for each parameter that has several values.
void figure_parameters(struct buffer *out, const struct result *result);
