// What a kernel's code reads, with all that it calls. Only PTX tells: that in the file, or the copy
// that a cubin with line information holds.
#pragma once

#include "core/image/image.h"
#include "core/words.h"

struct axis_usage {
    bool thread, block; // it reads threadIdx; blockIdx
    bool global;        // but only to find its index in the whole grid
};

struct usage {
    bool known; // there was PTX. If not, this is the commonest kernel: one index, along x
    struct axis_usage axes[3];
    bool dynamic_shared, grid_sync;
    struct words unset, preset; // the symbols of variables without an initial value, and with one
};

struct usage usage_read(const struct buffer *file, const struct loadable *loadable);
void usage_clear(struct usage *usage);
