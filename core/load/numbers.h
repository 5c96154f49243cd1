// A buffer's elements as text: the numbers that numpy.savetxt() or a spreadsheet writes, or a
// formula of their index. Both end as raw little-endian elements.
#pragma once

#include "proto/buffer.h"
#include "proto/request/request.h"

// From any part of a file's start. False rules text out.
bool numbers_may_be_text(const char *start, size_t size);
// From its name and all of it.
bool numbers_are_text(const char *name, const struct buffer *bytes);
// Replaces the text, row by row. The error names the line.
bool numbers_from_text(struct buffer *bytes, enum scalar type, struct error *error);

// For what stands in a file's place: the EXPRESSION of "NAME[i] = EXPRESSION", or NULL.
const char *numbers_formula(const char *name);
bool numbers_from_formula(struct buffer *bytes, const char *name,
                          const struct request_buffer *buffer, struct error *error);
