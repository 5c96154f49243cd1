// The job's distinct binaries: each is taken from an image or compiled, once.
#pragma once

#include "daemon/runner/job.h"

// The binary of a point, which may still be building. NULL if the request is at fault.
struct binary *binaries_want(struct job *job, size_t point);
// Takes in the builds that have finished.
void binaries_collect(struct job *job);
// Waits until a build finishes, for a second at most.
bool binaries_wait(struct job *job);
bool binaries_await(struct job *job, const struct binary *binary);
// Takes over `reason`.
void binary_fail(struct binary *binary, enum status status, char *reason);
bool binaries_from_source(const struct job *job);
// Sets the toolkit and fingerprint of a job that compiles.
bool binaries_open_builder(struct job *job);
// Warns of each macro whose value changes nothing.
void binaries_warn_of_macros(struct job *job);
void binaries_clear(struct binaries *binaries);
