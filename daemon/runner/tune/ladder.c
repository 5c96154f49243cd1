#include "daemon/runner/tune/ladder.h"

#include <stdlib.h>

#include "core/alloc.h"
#include "daemon/runner/tune/sample.h"

#define SCOUT_PARTS 4    // of each parameter's values
#define WITHIN_REACH 1.1 // times the best, before carveouts have gained anything
#define REAL_GAIN 1.1    // from here on, a walk starts at the carveout that gained most
// A walk ends at a rung that is so much slower than the combination's best. One rung can lose by
// splitting the grid into uneven waves, and the next still win.
#define SETBACK 1.2
#define SCOUT_SETBACK 2.0

// Rung 0 is the top, and a rung's candidate is counted back from the end.
struct walk {
    struct combination *combination;
    size_t high, low; // the rungs from `high` up to `low` have been sampled, or are next
};

static struct ledger_candidate *rung(const struct combination *combination, size_t depth) {
    return &combination->candidates[depth ? combination->candidate_count - depth : 0];
}

static bool tries_all(const struct tuner *tuner) {
    const struct ledger *ledger = tuner->ledger;
    return tuner->limits.exhaustive || !ledger->plan->request->search_carveouts ||
           ledger->only_carveouts;
}

static bool awaits_turn(const struct combination *combination) {
    return combination_is_live(combination) && combination->candidate_count > 1 &&
           !combination->walked;
}

static int compare_scores(const void *a, const void *b) {
    const struct combination *x = *(struct combination *const *)a,
                             *y = *(struct combination *const *)b;
    double left = combination_score(x), right = combination_score(y);
    return left != right ? (left < right ? -1 : 1) : (x->point < y->point ? -1 : 1);
}

// A scout is the fastest so far from a part of some parameter's values. Scouts show what
// carveouts can gain anywhere in the space.
static void appoint_scouts(struct ledger *ledger, struct combination *const *list, size_t count) {
    const struct space *space = &ledger->plan->space;
    struct combination **sorted = must_calloc(count + 1, sizeof *sorted);
    size_t listed = 0;
    for (size_t i = 0; i < count; i++)
        if (awaits_turn(list[i]))
            sorted[listed++] = list[i];
    qsort(sorted, listed, sizeof *sorted, compare_scores);
    for (size_t i = 0; i < listed; i++)
        for (size_t d = 0; d < space->dimensions; d++) {
            size_t value = space_row(space, sorted[i]->point)[d];
            unsigned part = 1U << value * SCOUT_PARTS / space->parameters[d].count;
            sorted[i]->scout = sorted[i]->scout || !(ledger->scouting.parts[d] & part);
            ledger->scouting.parts[d] |= part;
        }
    free(sorted);
}

// Another combination may gain more than any has so far, so that gain counts twice.
static bool is_due(const struct tuner *tuner, const struct combination *combination, double best) {
    if (!awaits_turn(combination))
        return false;
    const struct score *usual = &combination->candidates->score;
    double gain = tuner->ledger->scouting.gain;
    return tries_all(tuner) || combination->scout ||
           usual->screened - usual->slack <= WITHIN_REACH * gain * gain * best;
}

bool ladder_is_due(const struct tuner *tuner, struct combination *const *list, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (is_due(tuner, list[i], tuner->ledger->best))
            return true;
    return false;
}

// One that does well as it is has another curve than those that gained.
static size_t first_rung(const struct ledger *ledger, const struct combination *combination,
                         double best) {
    const struct score *usual = &combination->candidates->score;
    bool follows =
        ledger->scouting.gain >= REAL_GAIN && usual->screened - usual->slack > SETBACK * best;
    size_t depth = 1;
    while (follows && depth + 1 < combination->candidate_count &&
           rung(combination, depth)->carveout > ledger->scouting.carveout)
        depth++;
    return depth;
}

static bool leads_on(const struct tuner *tuner, const struct combination *combination,
                     size_t depth) {
    const struct ledger_candidate *candidate = rung(combination, depth);
    double setback = combination->scout ? SCOUT_SETBACK : SETBACK;
    return combination_is_live(combination) &&
           (tries_all(tuner) ||
            (candidate_ok(candidate) && candidate->score.screened - candidate->score.slack <=
                                            setback * combination_score(combination)));
}

static void step_on(const struct tuner *tuner, struct trials *trials, struct walk *walk) {
    struct combination *combination = walk->combination;
    if (walk->high > 1 && leads_on(tuner, combination, walk->high))
        sample_add(tuner, trials, rung(combination, --walk->high));
    if (walk->low + 1 < combination->candidate_count && leads_on(tuner, combination, walk->low))
        sample_add(tuner, trials, rung(combination, ++walk->low));
}

static void note_gain(struct ledger *ledger, const struct combination *combination) {
    const struct score *usual = &combination->candidates->score;
    for (size_t i = 1; i < combination->candidate_count; i++) {
        const struct ledger_candidate *candidate = &combination->candidates[i];
        double gain = candidate_ok(candidate) && candidate->score.screened > 0
                          ? (usual->screened - usual->slack) / candidate->score.screened
                          : 0;
        if (gain > ledger->scouting.gain) {
            ledger->scouting.gain = gain;
            ledger->scouting.carveout = candidate->carveout;
        }
    }
}

// All walks take a step in one batch.
static bool walk_all(struct tuner *tuner, struct walk *walks, size_t count) {
    struct trials trials = {0};
    for (size_t i = 0; i < count; i++)
        sample_add(tuner, &trials, rung(walks[i].combination, walks[i].low));
    while (trials.count) {
        if (!sample_run(tuner, &trials))
            return false;
        for (size_t i = 0; i < count; i++)
            step_on(tuner, &trials, &walks[i]);
    }
    for (size_t i = 0; i < count; i++)
        note_gain(tuner->ledger, walks[i].combination);
    return true;
}

bool ladder_walk(struct tuner *tuner, struct combination *const *list, size_t count) {
    struct walk *walks = must_calloc(count + 1, sizeof *walks);
    bool going = true;
    appoint_scouts(tuner->ledger, list, count);
    // What one turn gains can put others within reach.
    for (size_t walking = 1; going && walking;) {
        double best = ledger_best_with(tuner->ledger, list, count);
        walking = 0;
        for (size_t i = 0; i < count; i++)
            if (is_due(tuner, list[i], best)) {
                size_t depth = first_rung(tuner->ledger, list[i], best);
                walks[walking++] = (struct walk){list[i], depth, depth};
                list[i]->walked = true;
            }
        going = walk_all(tuner, walks, walking);
    }
    free(walks);
    return going;
}
