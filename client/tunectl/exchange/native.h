// Our own format: JSON Lines, with a header line, a line for each record, and a line that counts
// them, so that a file that was cut short is noticed.
#pragma once

#include <jansson.h>

#include "proto/buffer.h"

bool native_recognise(const json_t *first_value);
// Checks the frame, and appends the lines for Import. The header and end lines become empty ones,
// so that a record keeps its line number.
bool native_read(const struct buffer *text, struct buffer *lines, struct error *error);
