// The caller's GPU, through a driver that the application has loaded and started itself.
#pragma once

#include <stdbool.h>

struct current_gpu {
    char uuid[48]; // empty when unknown
    int sm_count;  // 0 when unknown
};

// That of the thread's context. Without one it is the first, which the runtime API would pick.
struct current_gpu gpu_current(void);
