// What earlier jobs give this one: trials to resume from, times to seed the model, and hints.
#pragma once

#include "core/search/search.h"
#include "daemon/runner/job.h"

// Takes candidates that were measured for this very request as done. Whichever of them reaches the
// finals is checked and measured again, so a false one can waste time, but not win.
bool history_resume(struct job *job, const json_t *candidates);
// The same for the candidates in the file that the order names.
bool history_merge(struct job *job);
void history_seed(const struct job *job, const json_t *related, struct search *search);
// The winner of the nearest problem size that can launch here, or NULL in `*hint`.
bool history_hint(struct job *job, const json_t *related, struct setting **hint);
