// The processes that compile. Each is forked with NVRTC loaded, only when a build finds no idle
// one, and then takes build after build: its second is faster than its first.
#pragma once

#include "daemon/compiler/program.h"
#include "proto/channel.h"

struct pool_settings {
    const struct program *program;
    size_t parallelism;
    double timeout_s;    // of processor time, so that a busy machine fails no build; 0 for none
    const char *refusal; // unless NULL, every build fails with this text
};

// Answers the orders that come over `parent`, until that closes.
void pool_serve(const struct pool_settings *settings, struct channel *parent);
