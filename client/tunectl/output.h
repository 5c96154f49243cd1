// Results and JSON on standard output.
#pragma once

#include <jansson.h>

#include "proto/buffer.h"
#include "proto/result/result.h"

// Indented, with numbers as short as they can be and no control character left raw.
void print_json(const json_t *json);
// The same for a value that is given up, as from json_pack().
void print_json_new(json_t *json);

// Appends "bx=16 by=8", for parameters or a problem.
void format_values(struct buffer *out, const json_t *values);
// Appends the parameters, and the carveout unless it is the default.
void format_candidate(struct buffer *out, const struct candidate *candidate);
// Appends what a reader must not miss, as in "UNVERIFIED, partial". Nothing for a plain result.
void format_marks(struct buffer *out, const struct result *result);

// The winner against the baseline, why it won, warnings, failures by cause, and time by phase.
void print_result(const struct result *result);
// Only the heading, the winner and the baseline, with their marks.
void print_result_summary(const struct result *result);
