// Runs many trials for one wait on the GPU.
//
// Each launch is queued behind a gate that the host opens once the closing event is queued too, so
// no time of the host's lies between the two events. The gate also notes in host memory which trial
// runs, so that a fault or a stall is laid on the right one.
#pragma once

#include "daemon/worker/check.h"
#include "daemon/worker/graphs.h"

struct bench {
    struct arena arena;
    struct modules modules;
    struct graphs graphs;
    struct findings *findings; // the last batch's, or NULL
};

// Unloads the kernels of a job. Its memory stays for the next.
void bench_reset(struct bench *bench);

// Both are false only when the context has failed. `arguments` has a block for each trial.
bool batch_run(struct bench *bench, const struct session_batch *batch, const uint8_t *arguments,
               struct session_report *report, struct error *error);
// Runs the batch's one trial twice: its output becomes the reference, and must then agree with it.
bool batch_reference(struct bench *bench, const struct session_batch *batch,
                     const uint8_t *arguments, struct session_reference *reference,
                     struct error *error);
