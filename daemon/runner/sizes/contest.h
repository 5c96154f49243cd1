// What is known of candidates across sizes.
//
// A *contender* did well or went wrong at some size. A *member* is one that may be in the table,
// and so is checked and timed at every size. A combination that goes wrong anywhere is used
// nowhere.
#pragma once

#include "core/plan/index.h"
#include "core/plan/verdict.h"
#include "proto/request/size_table.h"

#define CONTEST_MAX_SIZES 512
#define CONTEST_MAX_MEMBERS 96
#define CONTEST_TIE 0.01 // a smaller gain is worth neither another member nor another range

// In place of a time.
#define OUTCOME_UNKNOWN 0.0F
#define OUTCOME_EXCLUDED (-1.0F) // by a constraint
#define OUTCOME_UNUSABLE (-2.0F)

struct contender {
    int64_t configuration[REQUEST_MAX_PARAMETERS];
    int carveout;
    struct size_table rule; // with it as the only winner; empty until that is needed
    bool member;
    size_t anchor;        // for a member: a size that it allows
    bool constrained;     // for a member: it allows fewer sizes than the baseline
    struct verdict wrong; // how its combination went wrong
    size_t wrong_at;
    float times[CONTEST_MAX_SIZES]; // in microseconds, by size
};

// The owner sets `parameter_count` and `sm_count`, and zeroes the rest.
struct contest {
    size_t parameter_count;
    int64_t sm_count;
    struct size sizes[CONTEST_MAX_SIZES];
    bool searched[CONTEST_MAX_SIZES];
    size_t confirmed[CONTEST_MAX_SIZES]; // so many members have had a winner's checks there
    size_t size_count;
    struct contender **contenders;
    size_t count;
    struct index by_candidate;
    struct contender *members[CONTEST_MAX_MEMBERS]; // the baseline is the first
    size_t member_count;
};

struct nearly {
    struct contender *contender;
    double ratio;
};

void contest_clear(struct contest *contest);
// The size's number, or `size_count`.
size_t contest_find_size(const struct contest *contest, const struct size *size);
// NULL if there is none.
struct contender *contest_find(const struct contest *contest, const int64_t *configuration,
                               int carveout);
// Adds it if need be.
struct contender *contest_enter(struct contest *contest, const int64_t *configuration,
                                int carveout);
// The contender that should become a member for the searched sizes in the box, or NULL if a member
// does about as well there.
struct contender *contest_nominee(const struct contest *contest, const struct size_box *box);
// Each contender, with how close it came to the best at a searched size: infinity for a member.
// The closest are first, and the caller frees the list.
struct nearly *contest_closest(const struct contest *contest);
// The member that loses least to the others at its worst size, or NULL if none ran at all sizes.
const struct contender *contest_single(const struct contest *contest, double *regret,
                                       size_t *worst_size);
// Of its first step, by its rule. 0 at a size that it does not allow.
int64_t contest_waves(const struct contest *contest, const struct contender *contender,
                      const struct size *size);
// Whether it was timed at that size, and has gone wrong at none.
bool contender_runs_at(const struct contender *contender, size_t size);
