#include "daemon/runner/tune/sample.h"

#define SAMPLE_SPAN_US 80.0
// A checked launch finds the cache full of poison and its own code cold. Beyond this factor over
// the best checked launch, that cannot be the reason.
#define CLEAR_LOSS 1.5
#define COLD_START_US 20.0

bool sample_has_lost(const struct ledger *ledger, const struct combination *combination) {
    const struct score *checked = &combination->checked;
    return checked->screened >
           CLEAR_LOSS * ledger->best_checked + checked->slack * COLD_START_US / LAUNCH_COST_US;
}

void sample_add(const struct tuner *tuner, struct trials *trials,
                struct ledger_candidate *candidate) {
    const struct combination *combination = candidate->combination;
    double checked_us = combination->checked.duration_us;
    unsigned repeat = checked_us < SHORT_KERNEL_US && !sample_has_lost(tuner->ledger, combination)
                          ? trials_repeat(tuner, combination, checked_us, SAMPLE_SPAN_US)
                          : 1;
    if (repeat > 1)
        trials_add(trials, candidate, CHECK_NONE, repeat)->warm_up = true;
    trials_add(trials, candidate, CHECK_NONE, repeat);
}

bool sample_run(struct tuner *tuner, struct trials *trials) {
    bool ran = trials_run(tuner, trials);
    for (size_t i = 0; i < trials->count; i++) {
        const struct trial *trial = &trials->items[i];
        struct ledger_candidate *candidate = trial->owner;
        if (trial->score > 0)
            score_screen(&candidate->score, trial->score, trial->duration_us, trial->repeat);
    }
    trials_clear(trials);
    return ran;
}
