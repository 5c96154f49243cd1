// A report: one HTML page that loads nothing and runs nothing.
#pragma once

#include "proto/buffer.h"
#include "proto/result/result.h"

// A zeroed struct has no results yet.
struct page {
    struct buffer index, sections;
    size_t count;
};

void page_add(struct page *page, const struct result *result);
void page_format(const struct page *page, struct buffer *out);
void page_clear(struct page *page);
