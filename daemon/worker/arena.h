// A job's GPU memory: one allocation, zeroed when made and kept for the same user's next job.
//
// Each buffer has a live copy between two guard zones. An inout buffer also has its initial
// contents, and a checked one its reference. Checksums show when a launch has changed any of those,
// or an input.
#pragma once

#include "daemon/worker/gpu.h"

struct region {
    CUdeviceptr live, initial, wanted; // `initial` is `live` for an input, and 0 for an output
    uint64_t bytes;
    bool spare; // the baseline leaves part of it unwritten
};

// What the kernels of one batch found, by trial. It lies in GPU memory, ahead of every buffer.
struct findings {
    uint64_t checksums[REQUEST_MAX_BUFFERS][2]; // initial, wanted
    struct survey surveys[REQUEST_MAX_BUFFERS];
    struct trespass trespasses[SESSION_MAX_TRIALS + 1]; // the last is no trial's
    struct comparison comparisons[];                    // trial * buffer_count + buffer
};

struct arena {
    struct gpu *gpu;
    CUdeviceptr base;
    uint64_t capacity;
    struct session_plan plan;
    struct region regions[REQUEST_MAX_BUFFERS];
    CUdeviceptr findings, zones, flush;
    uint64_t flush_bytes;
    uint64_t checksums[REQUEST_MAX_BUFFERS][2];
};

#define FINDING_ADDRESS(arena, field, index)                                                       \
    ((arena)->findings + offsetof(struct findings, field) +                                        \
     (index) * sizeof(((struct findings *)0)->field[0]))

size_t arena_findings_size(const struct arena *arena, size_t trials);

// Lays out and fills the buffers.
bool arena_prepare(struct arena *arena, const struct session_plan *plan, struct error *error);
// The span's address, or 0 if it is not inside a buffer.
CUdeviceptr arena_locate(const struct arena *arena, const struct session_span *span);

void arena_queue_checksums(struct arena *arena);
// Takes the present contents as those that must not change.
bool arena_seal(struct arena *arena, struct error *error);
// With `recording`, references are meant to change.
struct session_damage arena_damage(const struct arena *arena, const struct findings *findings,
                                   bool recording);
// Reads enough other memory to push the buffers out of L2. Writing would leave dirty lines, which
// the timed kernel would pay for.
void arena_queue_flush(struct arena *arena);
