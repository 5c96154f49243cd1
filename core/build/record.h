// A build as bytes, on its way from a compiler and in the cache.
#pragma once

#include "core/build/builder.h"

void record_append(struct buffer *out, const struct build *build);
// The size of the record that `data` starts with, or 0 while some of it is missing.
size_t record_size(const void *data, size_t size);
// Reads a record that record_size() has found whole.
void record_read(const void *data, struct build *build);

// A failure that is not the source's fault, with its cause as the log.
struct build build_interrupted(size_t id, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
