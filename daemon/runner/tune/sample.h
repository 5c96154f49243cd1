// Screening samples: the few by which candidates are first compared.
#pragma once

#include "daemon/runner/tune/trials.h"

// Whether its checked launch was so slow that rough samples will do.
bool sample_has_lost(const struct ledger *ledger, const struct combination *combination);
void sample_add(const struct tuner *tuner, struct trials *trials,
                struct ledger_candidate *candidate);
// Runs the trials, gives each score to its candidate, and clears them.
bool sample_run(struct tuner *tuner, struct trials *trials);
