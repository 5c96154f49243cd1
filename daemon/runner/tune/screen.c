#include "daemon/runner/tune/screen.h"

#include "daemon/runner/tune/ladder.h"
#include "daemon/runner/tune/sample.h"

// A lone sample within this factor of the best may have been unlucky, and gets a second.
#define CLOSE_CALL 1.15

// How many of its candidates are to be measured.
static size_t measurable(const struct combination *combination) {
    return combination_is_live(combination) ? combination->candidate_count : 0;
}

static bool check(struct tuner *tuner, struct combination *const *list, size_t count) {
    struct trials trials = {0};
    for (size_t i = 0; i < count; i++)
        if (measurable(list[i]))
            trials_add(&trials, &list[i]->candidates[0], CHECK_FIRST, 1);
    if (!sample_run(tuner, &trials))
        return false;
    for (size_t i = 0; i < count; i++)
        if (measurable(list[i])) {
            list[i]->checked = list[i]->candidates[0].score;
            list[i]->checked.finals = NULL;
            tuner->ledger->best_checked =
                fmin(tuner->ledger->best_checked, list[i]->checked.screened);
        }
    return true;
}

static bool time_defaults(struct tuner *tuner, struct combination *const *list, size_t count) {
    struct trials trials = {0};
    for (size_t i = 0; i < count; i++)
        if (measurable(list[i]) && !sample_has_lost(tuner->ledger, list[i]))
            sample_add(tuner, &trials, list[i]->candidates);
    return sample_run(tuner, &trials);
}

// Those that have no more than so many samples.
static bool time_close_calls(struct tuner *tuner, struct combination *const *list, size_t count,
                             int samples) {
    struct trials trials = {0};
    double best = ledger_best_with(tuner->ledger, list, count);
    for (size_t i = 0; i < count; i++)
        for (size_t c = 0; c < measurable(list[i]); c++) {
            struct ledger_candidate *candidate = &list[i]->candidates[c];
            if (candidate->score.count && candidate->score.count <= samples &&
                candidate->score.screened < CLOSE_CALL * best)
                sample_add(tuner, &trials, candidate);
        }
    return sample_run(tuner, &trials);
}

static bool time_carveouts(struct tuner *tuner, struct combination *const *list, size_t count) {
    return ladder_walk(tuner, list, count) && time_close_calls(tuner, list, count, 1);
}

bool screen_closely(struct tuner *tuner) {
    return time_close_calls(tuner, tuner->ledger->done, tuner->ledger->done_count, 2);
}

bool screen_again(struct tuner *tuner, struct combination *const *list, size_t count) {
    for (size_t i = 0; i < count; i++) {
        list[i]->walked = false;
        for (size_t c = 0; c < measurable(list[i]); c++) {
            list[i]->candidates[c].score.count = 0;
            if (c > 0)
                list[i]->candidates[c].score.screened = 0;
        }
    }
    return check(tuner, list, count) && time_defaults(tuner, list, count) &&
           time_carveouts(tuner, list, count);
}

// Carveouts have gained more than was known when the earlier combinations were passed over.
static bool look_back(struct tuner *tuner) {
    struct ledger *ledger = tuner->ledger;
    if (tuner_time_left(tuner) < 0 || !ladder_is_due(tuner, ledger->done, ledger->done_count))
        return true;
    ledger->vouched = 0;
    bool going = time_carveouts(tuner, ledger->done, ledger->done_count);
    ledger->best = ledger_best_with(ledger, ledger->done, ledger->done_count);
    ledger->revised = true;
    return going;
}

bool screen_new(struct tuner *tuner, struct combination *const *list, size_t count) {
    double known_gain = tuner->ledger->scouting.gain;
    for (size_t i = 0; i < count; i++) {
        if (list[i]->candidate_count)
            continue;
        if (!trials_vet(tuner, list[i]))
            return false;
        if (list[i]->verdict.status == STATUS_OK)
            ledger_expand(tuner->ledger, list[i]);
    }
    if (!screen_again(tuner, list, count))
        return false;
    for (size_t i = 0; i < count; i++)
        ledger_finish(tuner->ledger, list[i]);
    return tuner->ledger->scouting.gain == known_gain || look_back(tuner);
}
