#include "daemon/runner/tune/ledger.h"

#include <math.h>
#include <stdlib.h>

#include "core/alloc.h"

void ledger_create(struct ledger *ledger, struct plan *plan) {
    *ledger = (struct ledger){plan, .best = INFINITY, .best_checked = INFINITY, .scouting.gain = 1};
    ledger->by_point = must_calloc(plan->space.count, sizeof *ledger->by_point);
}

static void combination_destroy(struct combination *combination) {
    for (size_t i = 0; i < combination->candidate_count; i++) {
        struct ledger_candidate *candidate = &combination->candidates[i];
        verdict_clear(&candidate->verdict);
        score_drop_finals(&candidate->score);
        if (candidate->resumed)
            candidate_clear(candidate->resumed);
        free(candidate->resumed);
    }
    free(combination->candidates);
    free(combination->figures);
    steps_clear(&combination->steps);
    verdict_clear(&combination->verdict);
    free(combination);
}

void ledger_clear(struct ledger *ledger) {
    index_clear(&ledger->by_steps);
    for (size_t point = 0; ledger->by_point && point < ledger->plan->space.count; point++)
        if (ledger->by_point[point])
            combination_destroy(ledger->by_point[point]);
    free(ledger->by_point);
    free(ledger->done);
}

struct combination *ledger_add(struct ledger *ledger, size_t point, struct error *error) {
    if (ledger->by_point[point])
        return ledger->by_point[point];
    struct combination *added = ledger->by_point[point] = must_calloc(1, sizeof *added);
    added->point = point;
    if (!plan_steps(ledger->plan, point, &added->steps, &added->verdict, error))
        return NULL;
    added->pruned = added->verdict.status != STATUS_OK;
    return added;
}

struct combination *ledger_admit(struct ledger *ledger, size_t point, struct error *error) {
    struct combination *added = ledger_add(ledger, point, error);
    return added && (added->pruned || plan_build(ledger->plan, point, &added->steps, error)) ? added
                                                                                             : NULL;
}

void ledger_expand(struct ledger *ledger, struct combination *combination) {
    struct combination *first =
        index_add(&ledger->by_steps, steps_hash(&combination->steps), combination);
    if (first != combination) {
        combination->twin = first;
        return;
    }
    int carveouts[MAX_CARVEOUTS];
    size_t count =
        plan_carveouts(ledger->plan, &combination->steps, carveouts, &combination->verdict);
    for (size_t i = 0; i < count; i++)
        if (i == 0 || !ledger->only_carveouts || ledger->only_carveouts[carveouts[i]])
            combination_at(combination, carveouts[i]);
}

void ledger_finish(struct ledger *ledger, struct combination *combination) {
    combination->done = true;
    ledger->done = must_grow(ledger->done, ledger->done_count, sizeof *ledger->done);
    ledger->done[ledger->done_count++] = combination;
    ledger->tried += !combination->pruned && combination->verdict.status != STATUS_SKIPPED;
    ledger->best = fmin(ledger->best, combination_score(combination));
}

double ledger_best_with(const struct ledger *ledger, struct combination *const *list,
                        size_t count) {
    double best = ledger->best;
    for (size_t i = 0; i < count; i++)
        best = fmin(best, combination_score(list[i]));
    return best;
}

struct ledger_candidate *combination_at(struct combination *combination, int carveout) {
    size_t count = combination->candidate_count;
    for (size_t i = 0; i < count; i++)
        if (combination->candidates[i].carveout == carveout)
            return &combination->candidates[i];
    combination->candidates =
        must_grow(combination->candidates, count, sizeof *combination->candidates);
    combination->candidates[count] = (struct ledger_candidate){combination, carveout};
    return &combination->candidates[combination->candidate_count++];
}

const struct combination *combination_measured(const struct combination *combination) {
    return combination->twin ? combination->twin : combination;
}

bool combination_is_live(const struct combination *combination) {
    return combination->verdict.status == STATUS_OK && !combination->resumed;
}

double combination_score(const struct combination *combination) {
    combination = combination_measured(combination);
    double best = INFINITY;
    for (size_t i = 0; i < combination->candidate_count; i++) {
        const struct ledger_candidate *candidate = &combination->candidates[i];
        if (candidate_ok(candidate) && candidate->score.screened > 0)
            best = fmin(best, candidate->score.screened);
    }
    return best;
}

bool candidate_ok(const struct ledger_candidate *candidate) {
    return candidate->verdict.status == STATUS_OK &&
           candidate->combination->verdict.status == STATUS_OK;
}

void candidate_fail(struct ledger_candidate *candidate, enum status status, const char *reason) {
    struct combination *combination = candidate->combination;
    bool checked_one = combination->resumed ? candidate->carveout == CARVEOUT_DEFAULT
                                            : candidate == combination->candidates;
    bool alone = (status == STATUS_UNLAUNCHABLE || status == STATUS_TIMEOUT) && !checked_one;
    verdict_fail(alone ? &candidate->verdict : &combination->verdict, status, reason);
}
