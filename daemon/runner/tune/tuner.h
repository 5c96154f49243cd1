// What the stages of a tuning work with: the ledger, the bench, and the job's time. Nothing in this
// folder knows of a socket, so a test can put a scripted bench and host in their places.
#pragma once

#include "daemon/runner/bench/bench.h"
#include "daemon/runner/tune/ledger.h"

struct tuner_progress {
    const char *phase;
    size_t done, total;
    double best, baseline; // scores; 0 when unknown
};

// The process around the tuning.
struct tuner_host {
    double (*now)(struct tuner_host *host);
    void (*pause)(struct tuner_host *host, int milliseconds);
    void (*progress)(struct tuner_host *host, const struct tuner_progress *progress);
    // These are done and soundly timed, so a later job may resume from them.
    void (*keep)(struct tuner_host *host, struct combination *const *done, size_t count);
};

// A limit of 0 is none.
struct tuner_limits {
    size_t budget; // of combinations
    double time_s; // the request's
    double job_s;  // the service's
    double quiet_wait_s;
    double build_silence_s; // for a builder that has no limit of its own
    bool exhaustive;
    size_t shard_index, shard_count;
};

// The owner sets the first group of fields, and zeroes the rest.
struct tuner {
    struct ledger *ledger;
    struct bench *bench;
    struct tuner_host *host;
    struct tuner_limits limits;
    double started;
    struct phases *phases; // the bench adds to them too
    bool nvcc_untried;     // the client may still compile what the service cannot
    bool recorded;         // the kernel is a program's, and nobody wrote the request
    struct error *error;   // says why, when a stage returns false

    const char *phase;
    struct reference reference;
    double quiet_until; // the last look at the GPU holds good
    bool disturbed;     // and the result is marked so
    bool cut_short;     // the time ran out among trials that were submitted
    char **warnings;
    size_t warning_count;
};

void tuner_clear(struct tuner *tuner);
void tuner_warn(struct tuner *tuner, const char *format, ...) __attribute__((format(printf, 2, 3)));
// A `phase` of NULL stays in the present one.
void tuner_report(struct tuner *tuner, const char *phase);
// The seconds that the job has run, without those in the queue.
double tuner_elapsed(const struct tuner *tuner);
// Infinity without a limit.
double tuner_time_left(const struct tuner *tuner);
// Waits until a build finishes, for a second at most.
bool tuner_wait_for_build(struct tuner *tuner);
bool tuner_await(struct tuner *tuner, const struct steps *steps);
