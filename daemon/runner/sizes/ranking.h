// Which members answer for the sizes in a box, and in which order they are asked.
#pragma once

#include "daemon/runner/sizes/forecast.h"

struct ranked {
    const struct contender *member;
    int64_t most_waves; // beyond which it leaves a size to the next; 0 for no limit
};

// By the members' places.
struct eligible {
    bool members[CONTEST_MAX_MEMBERS];
};

struct ranking {
    struct ranked items[SIZE_TABLE_MAX_CHOICES];
    size_t count;
    // Over the forecast's spots in the box.
    size_t spots, unanswered;
    double loss, worst_regret;
};

// Those that work at each measured size of a cell that they allow, of which there must be one.
struct eligible ranking_eligible(const struct contest *contest, const struct size_box *cell);
// The forecast is of the members. `usual` may be NULL: it wins a tie, as the baseline does, which
// keeps the table short.
struct ranking ranking_make(const struct contest *contest, const struct forecast *forecast,
                            const struct size_box *box, const struct eligible *eligible,
                            const struct contender *usual);
