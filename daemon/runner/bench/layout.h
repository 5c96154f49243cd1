// A request's typed buffers as the worker's regions and checks. Buffer i is region i.
#pragma once

#include "daemon/session/session.h"

// A file that goes into a region or a reference.
struct layout_file {
    struct session_span span; // all of it
    const void *data;
};

struct request_layout {
    struct session_layout session;
    struct layout_file files[2 * SESSION_MAX_REGIONS];
    size_t file_count;
};

// Borrows the bundle's data.
void layout_describe(struct request_layout *layout, const struct request *request,
                     const struct bundle *bundle);
// Before each launch.
uint64_t layout_restored_bytes(const struct request *request);
// Whether candidates are also checked on made-up floats with signs.
bool layout_takes_signs(const struct request *request);
bool layout_checks(const struct request *request, size_t buffer);
