// What earlier jobs give this one: candidates to resume from, scores to seed the model, and hints.
#pragma once

#include "daemon/runner/tune/explore.h"

// Takes candidates that were measured for this very request as done. Whichever of them reaches the
// finals is checked and measured again, so a false one can waste time, but not win. Those that are
// `merged` come from shards, whose failed builds are not tried again.
bool history_resume(struct tuner *tuner, const json_t *candidates, bool merged);
// `related` is the front's list of other results.
void history_priors(const struct plan *plan, const json_t *related, struct priors *priors);
// The winner of the problem size nearest to `own` that can launch here, or NULL in `*hint`.
bool history_hint(struct tuner *tuner, const struct result *own, const json_t *related,
                  struct ledger_candidate **hint);
