// A GPU and its worker. It has at most one job and one worker, and the next worker starts only once
// the last is reaped, so their memory never adds up. A worker serves one user in its life.
#pragma once

#include "daemon/front/child.h"
#include "daemon/front/device.h"
#include "proto/hash.h"

enum worker_state {
    WORKER_NONE,
    WORKER_STARTING,  // until its `devices`
    WORKER_READY,     // for `serve`
    WORKER_SERVING,   // the GPU's job
    WORKER_RETURNING, // that job is over; until its `idle`
    WORKER_ENDING,    // until it is reaped
};

struct gpu {
    struct service *service;
    struct device device;
    struct hash_text environment; // under which digests name keys
    struct job *job;
    bool lent;             // the job's runner has had a worker since it last asked
    struct user *expected; // will probably need it soon
    double resting_until;  // after it could not be opened, equal GPUs go first
    double assigned, busy_s;

    struct child *worker;
    enum worker_state state;
    struct user *served; // by this worker
    bool opened;
    bool stuck;   // its worker outlives being killed, so it takes no job
    bool doubted; // the last worker died as it started, or saw another machine than the probe did
};

struct gpu *gpu_create(struct service *service, const struct device *device);
// Frees it and kills its worker. Its job is left without a GPU.
void gpu_retire(struct gpu *gpu);
// Takes a worker that has sent `devices`, or ends it if there is one already.
void gpu_adopt(struct gpu *gpu, struct child *worker);
void gpu_end_worker(struct gpu *gpu);

void gpu_assign(struct gpu *gpu, struct job *job);
// The job has lost its worker, and needs another.
void gpu_replace_worker(struct gpu *gpu);
// The job is over. Unless it ended `cleanly`, a kernel of its may still run.
void gpu_release(struct gpu *gpu, bool cleanly);
// For the scheduler: takes the next step towards lending a worker. It may fail the job.
void gpu_advance(struct gpu *gpu);
// Whether jobs should go to an equal GPU instead.
bool gpu_is_resting(const struct gpu *gpu);
