// The gist of a failed compilation, from the log of NVRTC, nvcc or ptxas.
#pragma once

#include <stdint.h>

struct compile_failure {
    char reason[512];                    // one line of valid UTF-8
    int64_t shared_used, shared_allowed; // bytes, when static shared memory overflowed; else 0
};

struct compile_failure compile_log_explain(const char *log);
