// The only ways in which text that a user or a compiler wrote gets into a page. What they append is
// safe between tags and in an attribute in double quotes.
#pragma once

#include "proto/buffer.h"
#include "proto/result/result.h"

// NULL counts as "".
void html_text(struct buffer *out, const char *text);
// The same, with an ellipsis in the middle of a text that is wider than `width`.
void html_fitted(struct buffer *out, const char *text, size_t width);
// "bx=16 by=8"
void html_values(struct buffer *out, const json_t *values);
// The parameters and the carveout.
void html_candidate(struct buffer *out, const struct candidate *candidate);
// The same, followed by the time or the status: what pointing at a candidate shows.
void html_tooltip(struct buffer *out, const struct candidate *candidate);
