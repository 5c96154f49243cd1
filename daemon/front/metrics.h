// Counters since the start. None of them names a user or a kernel, so anyone may read them.
#pragma once

#include <stdint.h>

enum outcome {
    OUTCOME_TUNED,
    OUTCOME_CACHED,
    OUTCOME_JOINED,   // an equal job
    OUTCOME_MEASURED, // a shard, or outputs: nothing is stored
    OUTCOME_HINTED,
    OUTCOME_MISSED,
    OUTCOME_FAILED,
    OUTCOME_CANCELLED,
};
#define OUTCOME_COUNT (OUTCOME_CANCELLED + 1)
#define METRICS_BUCKETS 7

struct metrics {
    uint64_t calls, refusals, hits, misses, runners, workers, restarts;
    uint64_t jobs[OUTCOME_COUNT];
    uint64_t buckets[METRICS_BUCKETS]; // tuned jobs that took at most so long
    double tuned_s, queue_s;
};

const char *outcome_name(enum outcome outcome);
void metrics_count_job(struct metrics *metrics, enum outcome outcome, double elapsed_s,
                       double queue_s);
