// The combinations that a job has looked at, each with a candidate for every carveout. Those that
// come to the same steps are twins, and only the first of them has candidates.
#pragma once

#include "core/plan/plan.h"
#include "daemon/runner/tune/score.h"

struct ledger_candidate {
    struct combination *combination;
    int carveout;
    struct verdict verdict; // where it fails alone
    struct score score;
    struct candidate *resumed; // as it was handed to the job, or NULL
};

struct combination {
    size_t point;
    struct steps steps;
    struct verdict verdict;   // goes for all its candidates
    struct combination *twin; // the earlier one that is measured in its place
    struct ledger_candidate *candidates;
    size_t candidate_count;
    struct score checked;          // of its checked launch
    struct check_figures *figures; // of its last check, or NULL
    bool stateful;
    bool done, resumed;
    bool scout, walked; // see ladder.c
    bool pruned;        // before any work, so it does not count against a budget
};

// What carveouts have shown so far.
struct scouting {
    double gain;  // the most that one has gained over a default, at least 1
    int carveout; // which did
    unsigned parts[REQUEST_MAX_PARAMETERS]; // a bit for each part of its values that has a scout
};

struct ledger {
    struct plan *plan;
    struct combination *baseline;
    struct combination **by_point;
    struct combination **done; // in order
    size_t done_count;
    size_t tried;   // done, and not pruned
    bool revised;   // scores of those done have changed, until whoever told a model resets it
    size_t vouched; // the first so many of `done` were timed on a quiet GPU
    // The least scores of those done, and of all checked launches. Infinity before the first.
    double best, best_checked;
    struct index by_steps;
    const bool *only_carveouts; // by percent: if not NULL, no other follows a combination's first
    struct scouting scouting;
};

void ledger_create(struct ledger *ledger, struct plan *plan);
void ledger_clear(struct ledger *ledger);
// The point's combination. A new one gets its steps, and is pruned if no kernel could launch them.
// NULL if the request is at fault.
struct combination *ledger_add(struct ledger *ledger, size_t point, struct error *error);
// That, and asks for the binaries of one that is not pruned.
struct combination *ledger_admit(struct ledger *ledger, size_t point, struct error *error);
// For one that has passed plan_vet(): finds its twin, or gives it candidates.
void ledger_expand(struct ledger *ledger, struct combination *combination);
void ledger_finish(struct ledger *ledger, struct combination *combination);
// The least score of those done, and of these.
double ledger_best_with(const struct ledger *ledger, struct combination *const *list, size_t count);

// Adds it if need be, which moves the others.
struct ledger_candidate *combination_at(struct combination *combination, int carveout);
// The one whose candidates and verdict count for this one.
const struct combination *combination_measured(const struct combination *combination);
// Whether this job measures it, and it has not failed.
bool combination_is_live(const struct combination *combination);
// Its best screening score, or infinity.
double combination_score(const struct combination *combination);

bool candidate_ok(const struct ledger_candidate *candidate);
// Wrong output or a fault at any carveout shows a race, and so fails the whole combination.
void candidate_fail(struct ledger_candidate *candidate, enum status status, const char *reason);
