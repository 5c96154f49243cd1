// The runner's line to the front process. It is also the builder that asks the job's client.
#pragma once

#include "core/build/builder.h"
#include "proto/channel.h"

struct front {
    struct builder builder; // first, so that a builder's address is its front's
    struct channel channel;
    const char *arch;
    struct build *builds; // arrived, and not yet collected
    size_t build_count;
    double progress_sent;
    const char *phase;
};

struct progress {
    const char *phase;
    size_t done, total;
    double best_us, baseline_us; // 0 when unknown
};

void front_open(struct front *front);
void front_close(struct front *front);
// Sends a message of this type with the fields, which it takes over, and the bytes as a payload.
// A runner without a front has nothing left to do, so a failure ends the process.
void front_send(struct front *front, const char *type, json_t *fields,
                const struct buffer *payload);
// Waits for a message of this type. Its descriptor, or -1, goes to `fd` unless that is NULL.
json_t *front_await(struct front *front, const char *type, int *fd);
// Drops a report that follows closely on another of the same phase.
void front_progress(struct front *front, struct progress progress);
struct builder *front_builder(struct front *front, const char *arch, size_t parallelism);
