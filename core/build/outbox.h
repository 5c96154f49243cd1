// A builder's finished builds, and its one descriptor: that is readable while a build waits here,
// or while a watched descriptor is readable.
#pragma once

#include "core/build/builder.h"

struct outbox {
    int fd, signal;
    struct build *builds;
    size_t first, count; // those before `first` have been taken
};

bool outbox_open(struct outbox *outbox, struct error *error);
void outbox_watch(struct outbox *outbox, int fd);
// Call it before closing the descriptor: a forked child may keep that alive for a moment.
void outbox_unwatch(struct outbox *outbox, int fd);
void outbox_put(struct outbox *outbox, struct build build);
bool outbox_take(struct outbox *outbox, struct build *build);
void outbox_close(struct outbox *outbox);

// Waits for the next build of a builder that has one to come.
void builder_wait(struct builder *builder, struct build *build);
