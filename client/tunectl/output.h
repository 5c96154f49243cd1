// Results and JSON on standard output.
#pragma once

#include <jansson.h>

#include "proto/buffer.h"
#include "proto/request/size_table.h"
#include "proto/result/result.h"

// Indented, with numbers as short as they can be and no control character left raw.
void print_json(const json_t *json);
// The same for a value that is given up, as from json_pack().
void print_json_new(json_t *json);

// The caller frees these texts.

// "16", or a text as it is.
char *format_value(const json_t *value);
// "bx=16 by=8", for parameters or a problem.
char *format_values(const json_t *values);
// The parameters, and the carveout unless it is the default.
char *format_candidate(const struct candidate *candidate);
char *format_winner(const struct size_winner *winner);
// A sentence on the best single configuration, or NULL if the table names none.
char *format_single(const struct size_table *table);
// The kernel's name. Where the request's has braces to fill in, that of the winner's instance.
char *format_kernel(const struct result *result);
// The winner: its parameters, or for a recorded kernel its levers.
char *format_best(const struct result *result);
// For a recorded kernel, when its winner applies and what held it back. Otherwise NULL.
char *format_guard(const struct result *result);
// "16×8", or nothing for a shape that is not known.
char *format_shape(const int64_t shape[3]);
// The problem, with "n=1000..1000000" for a range and "n=64,128" for a list.
char *format_sizes(const struct result *result);
// What a reader must not miss, as in "UNVERIFIED, partial". Nothing for a plain result.
char *format_marks(const struct result *result);
// What the mark "guessed" means for this result, or NULL if it has none.
char *format_guessed(const struct result *result);

// A text of a recorded kernel's `program`, or NULL.
const char *program_says(const struct result *result, const char *field);
// For one who will build the winner again: which compiler's code was measured. NULL for an image.
const char *format_compiler(const struct result *result);

// Whether both have the same parameters and carveout.
bool candidate_same(const struct candidate *a, const struct candidate *b);
// How many of the result's candidates have this status.
size_t candidates_with(const struct result *result, enum status status);

// The winner's steps, where it is more than one plain launch; a range's table. Either may be
// nothing.
void print_result_steps(const struct result *result);
void print_result_sizes(const struct result *result);
// The winner against the baseline, why it won, warnings, failures by cause, and time by phase.
void print_result(const struct result *result);
// Only the heading, the winner and the baseline, with their marks.
void print_result_summary(const struct result *result);
