// Picks the winner. The candidates that screening left close to the best race against each other
// and the baseline, on fresh samples taken in turns, so that drift and luck cancel.
#pragma once

#include "daemon/runner/tune/tuner.h"

struct podium {
    // It has passed the check twice more, at its own carveout. NULL when no candidate works.
    struct ledger_candidate *winner;
    const struct ledger_candidate *fastest; // a tie may have kept another ahead of it
    double tie;                             // the share within which scores tie
};

bool finals_run(struct tuner *tuner, struct podium *podium);
