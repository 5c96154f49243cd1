// The first look at new entries: a check, and then one sample of each setting that needs one.
#pragma once

#include "daemon/runner/job.h"

// The entries' binaries are no longer building. Each ends up done.
bool screen_entries(struct job *job, struct entry *const *entries, size_t count);
// Forgets these done entries' times, and takes new ones.
bool screen_again(struct job *job, struct entry *const *entries, size_t count);
