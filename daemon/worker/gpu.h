// The context, its stream and our own kernels.
//
// Work is queued without a check at each step: the first error sticks, and gpu_wait() reports it.
#pragma once

#include "daemon/worker/driver.h"
#include "daemon/worker/session.h"

// Pinned host memory that the GPU reads and writes while it runs.
struct signals {
    volatile uint32_t open;   // the last gate that may pass
    volatile uint32_t marker; // 2i + 1 while trial i runs, 2i + 2 after it
    volatile uint32_t expired[SESSION_MAX_TRIALS];
    volatile uint64_t lost_ns;
};

struct gpu {
    struct driver driver;
    int cuda_version, sm_count, l2_bytes;
    CUstream stream, capture;
    struct {
#define X(name) CUfunction name;
        TUNED_KERNELS(X)
#undef X
    } kernels;
    struct signals *signals;
    CUdeviceptr signals_address;
    CUevent starts[SESSION_MAX_TRIALS], ends[SESSION_MAX_TRIALS], batch_start, batch_end;
    CUresult failure;
};

#define SIGNAL_ADDRESS(gpu, field) ((gpu)->signals_address + offsetof(struct signals, field))

// `gpu->driver` is open already. The context lasts as long as the process.
bool gpu_open(struct gpu *gpu, CUdevice device, bool allow_mps, struct error *error);

void gpu_note(struct gpu *gpu, CUresult result);
// Queues one of our kernels with a thread for each of `items`, up to what fills the GPU.
void gpu_queue(struct gpu *gpu, CUfunction kernel, void *op, uint64_t items);
void gpu_queue_one(struct gpu *gpu, CUfunction kernel, void *op);
void gpu_queue_set(struct gpu *gpu, CUdeviceptr address, uint64_t bytes, uint32_t pattern);
void gpu_queue_copy(struct gpu *gpu, CUdeviceptr to, CUdeviceptr from, uint64_t bytes);
// Waits for the stream. After a failure the context cannot be trusted.
bool gpu_wait(struct gpu *gpu, struct error *error);
// Waits, and then copies from the GPU.
bool gpu_fetch(struct gpu *gpu, void *to, CUdeviceptr from, size_t size, struct error *error);
// The microseconds between two events that have passed.
double gpu_between(struct gpu *gpu, CUevent start, CUevent end);
