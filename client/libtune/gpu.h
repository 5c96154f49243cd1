// The caller's GPU, through a driver that the application has loaded and started itself.
#pragma once

#include <stdbool.h>

struct current_gpu {
    char uuid[48];          // empty when unknown
    char first_visible[48]; // of CUDA_VISIBLE_DEVICES, where the UUID is unknown; or empty
    int sm_count;           // 0 when unknown
};

// That of the thread's context. Without one it is the first, which the runtime API would pick.
struct current_gpu gpu_current(void);
// The name by which to ask the daemon for this GPU, also before the driver has started. It is
// `gpu`'s own text, or a constant.
const char *gpu_name(const struct current_gpu *gpu);
